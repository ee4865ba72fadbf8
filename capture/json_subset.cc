#include "capture/json_subset.h"

#include "base/format.h"
#include "base/text.h"

namespace retake::capture {
namespace {

std::string brief_json(const Json& value) {
  if (value.is_array()) return format("a list of {}", count_of(value.items().size(), "item"));
  if (value.is_object()) return "an object";
  constexpr size_t kLongestShown = 200;
  return value.text().size() > kLongestShown ? "a long text" : to_json(value);
}

std::string mismatch_at(const std::string& path, const Json& wanted, const Json& actual,
                        const Variables& variables) {
  if (wanted.is_object() && actual.is_object()) {
    for (const JsonMember& member : wanted.members()) {
      const std::string key = variables.expand(member.key);
      const std::string inner = format("{}.{}", path, printable(key));
      const Json* found = actual.find(key);
      std::string mismatch = found != nullptr ? mismatch_at(inner, member.value, *found, variables)
                                              : inner + " is missing";
      if (!mismatch.empty()) return mismatch;
    }
    return "";
  }
  if (wanted.is_array() && actual.is_array() && wanted.items().size() == actual.items().size()) {
    for (size_t i = 0; i < wanted.items().size(); ++i) {
      std::string mismatch =
          mismatch_at(format("{}[{}]", path, i), wanted.items()[i], actual.items()[i], variables);
      if (!mismatch.empty()) return mismatch;
    }
    return "";
  }
  const Json filled = wanted.is_string() ? Json(variables.expand(wanted.text())) : wanted;
  const bool is_filled_number =
      filled.text() != wanted.text() && actual.is_number() && filled.text() == actual.text();
  if (filled == actual || is_filled_number) return "";
  return format("{} is {}, and not {}", path.empty() ? "the value" : path, brief_json(actual),
                brief_json(filled));
}

}  // namespace

std::string first_json_mismatch(const Json& wanted, const Json& actual,
                                const Variables& variables) {
  return mismatch_at("", wanted, actual, variables);
}

}  // namespace retake::capture
