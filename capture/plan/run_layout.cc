#include "capture/plan/run_layout.h"

#include "base/path.h"
#include "base/text.h"
#include "capture/plan/plan.h"

namespace retake::capture {

std::string RunLayout::seen_path(std::string_view path) const {
  const std::string filled = variables.expand(path);
  if (filled == "~" || filled.starts_with("~/")) return clean_path(seen.home() + filled.substr(1));
  return clean_path(join_path(working_directory, filled));
}

std::string RunLayout::host_path(std::string_view path) const {
  std::string as_seen = seen_path(path);
  if (is_within(as_seen, seen.root)) return host.root + as_seen.substr(seen.root.size());
  if (!working_directory_view.empty() && is_within(as_seen, working_directory)) {
    return working_directory_view + as_seen.substr(working_directory.size());
  }
  return as_seen;
}

Result<process::SpawnPlan> RunLayout::spawn_plan(
    const std::vector<std::string>& command,
    const std::map<std::string, std::string>& more_environment) const {
  process::SpawnPlan result;
  result.folder = working_directory;
  for (const std::string& word : command) result.arguments.push_back(variables.expand(word));
  const std::string& name = result.arguments.at(0);
  if (contains(name, "/")) {
    result.executable = seen_path(command[0]);
  } else if (const auto program = programs.find(name); program != programs.end()) {
    result.executable = program->second;
  } else {
    result.executable = find_on_own_path(name);
    if (result.executable.empty()) return fail_errno("find the program", name, ENOENT);
  }
  Variables::Table environment = variables.environment;
  for (const auto& [key, value] : more_environment) environment[key] = variables.expand(value);
  for (const auto& [key, value] : environment) {
    result.environment.push_back(format("{}={}", key, value));
  }
  return result;
}

}  // namespace retake::capture
