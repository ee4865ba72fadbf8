// The documents may be wrong in any way, so keys are recognized loosely and more is hidden than
// must be.
#include <cstdlib>
#include <set>

#include "base/credential_names.h"
#include "schemas/scenario/internal.h"

namespace retake {
namespace {

void collect_secret_names(const Json& value, std::set<std::string>& names) {
  for (const JsonMember& member : value.members()) {
    collect_secret_names(member.value, names);
    if (!contains(member.key, "secret") && !contains(member.key, "_alias")) continue;
    if (member.value.is_string()) names.insert(member.value.text());
    for (const Json& name : member.value.items()) names.insert(name.text());
  }
}

void hide_value(Checker& checker, const Json& value) {
  checker.hide_line_of(value);
  if (!value.is_null()) checker.hide_text(value.text());
  for (const Json& item : value.items()) hide_value(checker, item);
  for (const JsonMember& member : value.members()) hide_value(checker, member.value);
}

bool marks_as_sensitive(const JsonMember& member) {
  return member.key.starts_with("sen") && !closest_word(member.key, {"sensitive"}).empty() &&
         !equals_ignoring_case(member.value.text(), "false");
}

void hide_values(Checker& checker, const Json& value, const std::set<std::string>& names,
                 bool holds_variables) {
  for (const Json& item : value.items()) hide_values(checker, item, names, holds_variables);
  // A list of NAME=VALUE is a common mistake for a map.
  if (holds_variables && value.is_string() && !names.empty()) checker.hide_line_of(value);
  bool sensitive = false;
  for (const JsonMember& member : value.members()) {
    if (names.contains(member.key) || (holds_variables && is_credential_variable(member.key))) {
      hide_value(checker, member.value);
    }
    sensitive = sensitive || marks_as_sensitive(member);
    hide_values(checker, member.value, names,
                member.key.starts_with("env") || member.key.ends_with("headers"));
  }
  if (!sensitive) return;
  for (const std::string_view key : {"type", "paste", "data", "stdin"}) {
    if (value.find("at_ms") == nullptr || key != "type") hide_value(checker, value[key]);
  }
  for (const JsonMember& member : value.members()) checker.hide_line_of(member.value);
}

}  // namespace

void hide_secrets(Checker& checker, const std::vector<const Json*>& documents) {
  std::set<std::string> names;
  for (const Json* document : documents) collect_secret_names(*document, names);
  for (const std::string& name : names) {
    if (const char* inherited = std::getenv(name.c_str())) checker.hide_text(inherited);
  }
  for (const Json* document : documents) hide_values(checker, *document, names, false);
}

}  // namespace retake
