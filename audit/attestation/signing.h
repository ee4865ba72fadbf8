#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

struct evp_pkey_st;

namespace retake::audit {

/// An Ed25519 key from a PEM file, as `openssl genpkey -algorithm ed25519` writes it.
class SigningKey {
 public:
  /// Errors are bad input.
  static Result<SigningKey> load_private(const std::string& path);
  /// Takes a private key too.
  static Result<SigningKey> load_public(const std::string& path);

  /// The SHA-256 of the public key's 32 bytes.
  std::string id() const;
  Result<std::string> sign(std::string_view message) const;
  bool verifies(std::string_view message, std::string_view signature) const;

 private:
  explicit SigningKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}
  static Result<SigningKey> load(const std::string& path, bool may_be_public);
  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace retake::audit
