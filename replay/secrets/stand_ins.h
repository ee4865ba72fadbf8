#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "replay/secrets/secret_index.h"

namespace retake::replay {

/// A harmless value of the same form as `secret`: a number, hex digits, a UUID, JSON, or a JWT with
/// the same claims. Only the form and `number` go into it, so it repeats from recording to
/// recording.
std::string stand_in_for(std::string_view secret, size_t number);

/// Gives the secrets of a recording their stand-ins. They first become marks, which a normalizer
/// leaves alone, where it would take a stand-in for a secret.
class StandIns {
 public:
  /// `taken` stand-ins are in the cassette already.
  StandIns(SecretIndex& secrets, size_t taken) : secrets_(secrets), taken_(taken) {}

  /// With a mark for each secret.
  std::string mark(std::string_view text);
  /// The mark for a value that is a secret by its place, whatever it looks like.
  std::string mark_whole(std::string_view value);
  /// With the stand-in for each mark.
  std::string fill(std::string_view text) const;
  /// In the order of their first use.
  const std::vector<std::string>& given() const { return given_; }

 private:
  std::string mark_for(size_t id, std::string_view written);
  std::string stand_in_of(size_t id);

  SecretIndex& secrets_;
  size_t taken_;
  std::map<size_t, std::string> by_id_;
  std::vector<std::string> given_;
  std::map<std::string, std::string, std::less<>> by_mark_;
};

}  // namespace retake::replay
