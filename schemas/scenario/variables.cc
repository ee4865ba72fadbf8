#include "schemas/scenario/variables.h"

#include <algorithm>

#include "base/regex.h"
#include "schemas/scenario.h"

namespace retake {
namespace {

constexpr std::string_view kEnvironmentPrefix = "env.";
constexpr std::string_view kStoredPrefix = "stored.";

/// `look_up` gives a pointer to a name's value, or null. `escape` is what `{{{{` becomes.
template <typename LookUp>
std::string replace_names(std::string_view text, std::string_view escape, LookUp look_up) {
  constexpr size_t kLongestName = 256;
  std::string out;
  for (size_t open = 0; (open = text.find("{{")) != std::string_view::npos;) {
    out += text.substr(0, open);
    text.remove_prefix(open);
    if (text.starts_with("{{{{")) {
      out += escape;
      text.remove_prefix(4);
      continue;
    }
    const size_t close = text.substr(0, kLongestName).find("}}");
    const std::string* value =
        close == std::string_view::npos ? nullptr : look_up(text.substr(2, close - 2));
    out += value != nullptr ? *value : "{";
    text.remove_prefix(value != nullptr ? close + 2 : 1);
  }
  return out.append(text);
}

const std::string* value_named(const Variables& variables, std::string_view name) {
  const Variables::Table* table = &variables.values;
  if (name.starts_with(kEnvironmentPrefix)) table = &variables.environment;
  if (name.starts_with(kStoredPrefix)) table = &variables.stored;
  if (table != &variables.values) name.remove_prefix(name.find('.') + 1);
  const auto found = table->find(std::string(name));
  return found != table->end() ? &found->second : nullptr;
}

}  // namespace

std::string Variables::expand(std::string_view text) const {
  return replace_names(text, "{{", [&](std::string_view name) { return value_named(*this, name); });
}

std::string Variables::expand_known(std::string_view text) const {
  return replace_names(text, "{{{{",
                       [&](std::string_view name) { return value_named(*this, name); });
}

void Variables::set_environment(Table written, bool is_final) {
  const auto is_ready = [&](const Table::value_type& variable) {
    const auto others = names_in(variable.second, kEnvironmentPrefix);
    return std::none_of(others.begin(), others.end(), [&](const std::string& other) {
      return other != variable.first && written.contains(other);
    });
  };
  while (!written.empty()) {
    auto next = std::find_if(written.begin(), written.end(), is_ready);
    if (next == written.end()) next = written.begin();
    std::string value = is_final ? expand(next->second) : expand_known(next->second);
    environment[next->first] = std::move(value);
    written.erase(next);
  }
}

std::string expand_in_regex(const Variables& variables, std::string_view pattern) {
  Variables quoted{variables.values, variables.environment};
  for (const auto& [name, value] : variables.stored) quoted.stored[name] = Regex::quote(value);
  return quoted.expand(pattern);
}

std::vector<std::string> names_in(std::string_view text, std::string_view prefix) {
  std::vector<std::string> names;
  replace_names(text, "", [&](std::string_view name) -> const std::string* {
    if (name.starts_with(prefix)) names.emplace_back(name.substr(prefix.size()));
    return nullptr;
  });
  return names;
}

Variables host_variables(const Scenario& scenario, Variables::Table inherited) {
  Variables variables{
      {{"scenario_dir", scenario.origin.folder}, {"project_dir", scenario.origin.project_folder}},
      std::move(inherited)};
  variables.set_environment(scenario.environment, false);
  return variables;
}

}  // namespace retake
