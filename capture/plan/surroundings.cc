#include "capture/plan/surroundings.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "capture/plan/launch.h"

namespace retake::capture {

std::string Surroundings::fill(std::string_view text) const {
  constexpr size_t kLongestName = 256;
  constexpr std::string_view kVariable = "env.";
  std::string out;
  for (size_t open = 0; (open = text.find("{{")) != std::string_view::npos;) {
    out += text.substr(0, open);
    text.remove_prefix(open);
    if (text.starts_with("{{{{")) {
      out += "{{";
      text.remove_prefix(4);
      continue;
    }
    const size_t close = text.substr(0, kLongestName).find("}}");
    std::string_view name = close == std::string_view::npos ? "" : text.substr(2, close - 2);
    const bool variable = name.starts_with(kVariable);
    if (variable) name.remove_prefix(kVariable.size());
    const auto& table = variable ? environment : values;
    const auto found = table.find(std::string(name));
    out += found != table.end() ? found->second : "{";
    text.remove_prefix(found != table.end() ? close + 2 : 1);
  }
  return out.append(text);
}

std::string Surroundings::seen_path(std::string_view path) const {
  const std::string filled = fill(path);
  if (filled == "~" || filled.starts_with("~/")) return clean_path(seen.home() + filled.substr(1));
  return clean_path(join_path(working_directory, filled));
}

std::string Surroundings::host_path(std::string_view path) const {
  std::string as_seen = seen_path(path);
  if (is_within(as_seen, seen.root)) return host.root + as_seen.substr(seen.root.size());
  if (!working_directory_view.empty() && is_within(as_seen, working_directory)) {
    return working_directory_view + as_seen.substr(working_directory.size());
  }
  return as_seen;
}

Result<process::SpawnPlan> Surroundings::plan(
    const std::vector<std::string>& command,
    const std::map<std::string, std::string>& more_environment) const {
  process::SpawnPlan result;
  result.folder = working_directory;
  for (const std::string& word : command) result.arguments.push_back(fill(word));
  const std::string& name = result.arguments.at(0);
  if (contains(name, "/")) {
    result.executable = seen_path(command[0]);
  } else if (const auto program = programs.find(name); program != programs.end()) {
    result.executable = program->second;
  } else {
    result.executable = find_on_own_path(name);
    if (result.executable.empty()) return fail_errno("find the program", name, ENOENT);
  }
  std::map<std::string, std::string> variables = environment;
  for (const auto& [key, value] : more_environment) variables[key] = fill(value);
  for (const auto& [key, value] : variables) {
    result.environment.push_back(format("{}={}", key, value));
  }
  return result;
}

}  // namespace retake::capture
