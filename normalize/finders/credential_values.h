#pragma once

#include <string>
#include <string_view>

#include "base/credential_names.h"

// Tells a secret from the prose, code and placeholders that stand in the same places.

namespace retake::normalize {

/// How firmly the text around a value ties it to its name.
enum class Binding {
  kLoose,   ///< `password VALUE`, or `password: VALUE` within a sentence.
  kBare,    ///< `password=VALUE`, or `password: VALUE` as a whole line.
  kQuoted,  ///< `"password": "VALUE"`, `<password>VALUE</password>`.
};

bool is_secret_value(std::string_view name, CredentialKind kind, std::string_view value,
                     Binding binding);
/// `$TOKEN`, `<password>`, `****`, `YOUR_API_KEY`.
bool is_stand_in_for_value(std::string_view value);
/// `/run/secrets/db`, `./key.pem`.
bool is_path_value(std::string_view value);

/// The text of a scenario. What it spells out is in the repository already, and so is no secret.
class SpelledValues {
 public:
  SpelledValues() = default;
  explicit SpelledValues(std::string scenario_json) : json_(std::move(scenario_json)) {}
  bool has(std::string_view value) const;

 private:
  bool has_as_written(std::string_view value) const;
  std::string json_;
};

}  // namespace retake::normalize
