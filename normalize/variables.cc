#include "normalize/variables.h"

#include <unistd.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "normalize/characters.h"
#include "normalize/finders/credential_values.h"
#include "normalize/finders/fields.h"
#include "normalize/finders/logins.h"

namespace retake::normalize {
namespace {

/// `USE_TOKEN=true`, `SSH_KEY=/etc/key.pem` and `SORT_KEY=name` are settings.
bool is_setting(std::string_view name, std::string_view value) {
  constexpr size_t kShortestSecret = 4;
  if (value.size() < kShortestSecret || is_path_value(value)) return true;
  for (const std::string_view word : {"true", "false", "none", "null", "auto"}) {
    if (equals_ignoring_case(value, word)) return true;
  }
  const bool is_short_word = value.size() < 8 && std::all_of(value.begin(), value.end(), is_letter);
  return is_short_word && credential_kind(name) == CredentialKind::kPossible;
}

using Variables = std::map<std::string, std::string>;

bool has_value(const Variables& variables, std::string_view value) {
  return std::any_of(variables.begin(), variables.end(),
                     [value](const auto& variable) { return trim(variable.second) == value; });
}

}  // namespace

Variables own_secrets_in(std::string_view text) {
  constexpr size_t kShortestNotByChance = 8;
  Variables found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view both = *entry;
    const std::string_view name = both.substr(0, both.find('='));
    const std::string_view value = trim(both.substr(std::min(both.size(), name.size() + 1)));
    if (value.size() >= kShortestNotByChance && contains(text, value) &&
        is_credential_variable(name) && !is_setting(name, value)) {
      found.emplace(name, value);
    }
  }
  return found;
}

void add_secret_variables(const Variables& inherited, const Variables& environment,
                          RunValues& values) {
  if (!values.scenario_is_stored) values.secret_variables = own_secrets_in(values.scenario_text);
  if (inherited.empty()) return;
  const SpelledValues spelled(values.scenario_is_stored ? values.scenario_text : "");
  const auto add_if_named = [&](const std::string& name, std::string_view value) {
    if (!is_credential_variable(name) || is_setting(name, value)) return false;
    const bool is_known =
        has_value(values.secrets, value) || has_value(values.secret_variables, value);
    if (!is_known && !spelled.has(value)) values.secret_variables[name] = value;
    return true;
  };
  for (const auto& [name, value] : inherited) {
    if (values.secrets.contains(name) || add_if_named(name, trim(value))) continue;
    Edits inner = find_login_passwords(value);
    append_edits(inner, find_credential_fields(value));
    for (const Edit& edit : inner) {
      const std::string password = value.substr(edit.begin, edit.end - edit.begin);
      if (!spelled.has(password)) values.learned.push_back(url_decode(password));
    }
  }
  for (const auto& [name, value] : environment) {
    if (has_value(inherited, trim(value))) add_if_named(name, trim(value));
  }
}

}  // namespace retake::normalize
