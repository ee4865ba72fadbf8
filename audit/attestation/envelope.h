#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/attestation/signing.h"
#include "base/json.h"

namespace retake::audit {

/// A DSSE envelope around an in-toto statement.
struct Envelope {
  struct Signature {
    std::string key_id;
    std::string bytes;
  };
  std::string payload;
  std::vector<Signature> signatures;

  static Result<Envelope> sign(std::string statement, const SigningKey& key);
  /// An error has Status::kFailed, since an envelope that was sound has then been changed.
  static Result<Envelope> from_json(const Json& json);
  Json to_json() const;
  bool is_signed_by(const SigningKey& key) const;
};

}  // namespace retake::audit
