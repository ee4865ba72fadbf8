#include "replay/json_subset.h"

#include <algorithm>

#include "base/text.h"

namespace retake::replay {

namespace {

std::optional<std::string> difference_at(const std::string& place, const Json& wanted,
                                         const Json& actual) {
  const std::string name = place.empty() ? "the value" : place;
  if (wanted.is_object() && actual.is_object()) {
    for (const JsonMember& member : wanted.members()) {
      const std::string inner = place.empty() ? member.key : place + "." + member.key;
      const Json* const found = actual.find(member.key);
      if (found == nullptr) return inner + " is missing";
      if (auto difference = difference_at(inner, member.value, *found)) return difference;
    }
    return std::nullopt;
  }
  if (wanted.is_array() && actual.is_array()) {
    if (wanted.items().size() != actual.items().size()) {
      return format("{} has {}, not {}", name, count_of(actual.items().size(), "item"),
                    wanted.items().size());
    }
    for (size_t i = 0; i < wanted.items().size(); ++i) {
      const std::string inner = format("{}[{}]", place, i);
      if (auto found = difference_at(inner, wanted.items()[i], actual.items()[i])) return found;
    }
    return std::nullopt;
  }
  if (wanted == actual) return std::nullopt;
  // A long value is left out whole, because half of a secret would not be recognized.
  const std::string shown = to_json(actual);
  return shown.size() <= 200 ? format("{} is {}, not {}", name, shown, to_json(wanted))
                             : format("{} is not {}", name, to_json(wanted));
}

}  // namespace

std::optional<std::string> subset_difference(const Json& wanted, const Json& actual) {
  return difference_at("", wanted, actual);
}

Json map_strings(Json value, const TextMap& map) {
  if (value.is_string()) return map(value.text());
  for (Json& item : value.items()) item = map_strings(std::move(item), map);
  for (JsonMember& member : value.members()) {
    member.value = map_strings(std::move(member.value), map);
  }
  return value;
}

Json sort_keys(Json value) {
  for (Json& item : value.items()) item = sort_keys(std::move(item));
  for (JsonMember& member : value.members()) member.value = sort_keys(std::move(member.value));
  std::stable_sort(value.members().begin(), value.members().end(),
                   [](const JsonMember& a, const JsonMember& b) { return a.key < b.key; });
  return value;
}

}  // namespace retake::replay
