#include "replay/json_path.h"

#include <algorithm>
#include <set>

namespace retake::replay {

namespace {

void collect_outermost(Json& value, const std::set<const Json*>& all, std::vector<Json*>& found) {
  if (all.contains(&value)) return found.push_back(&value);
  for (Json& item : value.items()) collect_outermost(item, all, found);
  for (JsonMember& member : value.members()) collect_outermost(member.value, all, found);
}

}  // namespace

JsonPath::JsonPath(std::string_view text) {
  if (text == "$" || text.starts_with("$.") || text.starts_with("$[")) text.remove_prefix(1);
  while (!text.empty()) {
    if (text.starts_with("..") && (steps_.empty() || !steps_.back().empty())) steps_.emplace_back();
    if (text.starts_with('.')) {
      text.remove_prefix(1);
      continue;
    }
    const bool in_brackets = text.starts_with('[');
    if (in_brackets) text.remove_prefix(1);
    std::string_view step = text.substr(0, text.find_first_of(in_brackets ? "]" : ".["));
    text.remove_prefix(std::min(text.size(), step.size() + (in_brackets ? 1 : 0)));
    if (in_brackets && step.size() >= 2 && (step.front() == '"' || step.front() == '\'')) {
      step = step.substr(1, step.size() - 2);
    }
    steps_.emplace_back(step.empty() ? "*" : step);
  }
}

void JsonPath::collect(Json& value, size_t step, std::vector<Json*>& found) const {
  if (step == steps_.size()) return found.push_back(&value);
  const std::string& name = steps_[step];
  if (name.empty()) collect(value, step + 1, found);
  const bool takes_any = name.empty() || name == "*";
  const size_t next = name.empty() ? step : step + 1;
  for (size_t i = 0; i < value.items().size(); ++i) {
    if (takes_any || name == std::to_string(i)) collect(value.items()[i], next, found);
  }
  for (JsonMember& member : value.members()) {
    if (takes_any || name == member.key) collect(member.value, next, found);
  }
}

std::vector<Json*> JsonPath::all_in(Json& document) const {
  std::vector<Json*> found;
  collect(document, 0, found);
  if (std::find(steps_.begin(), steps_.end(), "") == steps_.end()) return found;
  const std::set<const Json*> all(found.begin(), found.end());
  found.clear();
  collect_outermost(document, all, found);
  return found;
}

Json JsonPath::find_in(const Json& document) const {
  Json copy = document;
  const std::vector<Json*> found = all_in(copy);
  return found.empty() ? Json() : *found.front();
}

}  // namespace retake::replay
