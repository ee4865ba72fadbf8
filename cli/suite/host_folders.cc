#include "cli/suite/host_folders.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "schemas/scenario/variables.h"

namespace retake::cli {
namespace {

/// Empty where the path lies in the run's own root.
std::string host_place(std::string path, const std::string& base, const Scenario& scenario) {
  if (contains(path, "{{")) path = host_variables(scenario).expand_known(path);
  for (const char* own : {"~", "{{home}}", "{{workspace}}", "{{env.HOME}}", "{{env.TMPDIR}}"}) {
    if (path.starts_with(own)) return "";
  }
  // Only the run knows any other value, so all that it could name is taken.
  if (const size_t at = path.find("{{env."); at != std::string::npos) {
    path = at == 0 ? "/" : parent_path(path.substr(0, at) + "x");
  }
  if (path.empty() || (base.empty() && !path.starts_with('/'))) return "";
  return resolved_place(join_path(base, path));
}

}  // namespace

std::string resolved_place(const std::string& path) {
  if (auto real = real_path(path)) return std::move(*real);
  const std::string absolute = absolute_path(path);
  if (parent_path(absolute) == absolute) return absolute;
  return join_path(resolved_place(parent_path(absolute)), base_name(absolute));
}

std::string cassette_of(const Scenario& scenario) {
  return host_place(scenario.replay.cassette, "", scenario);
}

std::vector<std::string> real_folders_of(const Scenario& scenario, bool records_network) {
  const std::string working = host_place(scenario.working_directory, "", scenario);
  std::vector<std::string> folders{working};
  for (const auto* paths : {&scenario.filesystem_roots, &scenario.sandbox.write}) {
    for (const auto& path : *paths) folders.push_back(host_place(path, working, scenario));
  }
  if (records_network) folders.push_back(cassette_of(scenario));
  std::erase(folders, "");
  folders.shrink_to_fit();
  return folders;
}

bool overlaps_any(const std::string& path, const std::vector<std::string>& folders) {
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
    return is_within(path, folder) || is_within(folder, path);
  });
}

}  // namespace retake::cli
