#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "replay/http/message.h"

namespace retake::replay {

/// All that two requests must share, field by field: "method", "path", "query page", "json a[0].b".
using RequestKey = std::map<std::string, std::string>;

/// Both take what a Scrubber has normalized.
RequestKey key_of_request(const Request& request, const MatchRules& rules);
RequestKey key_of_message(const std::string& message, const MatchRules& rules);

/// Whether a recorded key has a place where a request may have another value.
bool has_open_places(const RequestKey& recorded);

/// Compares a request's key with a recorded one, in which `<ignored>` stands for any text, and
/// `<redacted>` for a declared secret.
class KeyComparison {
 public:
  /// With `takes_any_secret`, `<redacted>` stands for any text: the client has a secret of its own.
  KeyComparison(const RequestKey& recorded, const RequestKey& actual, bool takes_any_secret);

  bool fits() const { return differing_.empty(); }
  const std::vector<std::string>& differing() const { return differing_; }
  /// What the request has in the places of secrets.
  const std::vector<std::string>& secrets() const { return secrets_; }
  /// A "-" line and a "+" line for each field that differs.
  std::string diff() const;

 private:
  bool field_fits(const std::string& name, std::string_view pattern, std::string_view value);

  const RequestKey& recorded_;
  const RequestKey& actual_;
  bool takes_any_secret_;
  std::vector<std::string> differing_;
  std::vector<std::string> secrets_;
};

}  // namespace retake::replay
