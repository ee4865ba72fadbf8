#include "cli/one_scenario.h"

#include "base/os/files.h"
#include "base/text.h"

namespace retake::cli {
namespace {

std::string no_such_case(const std::string& path, const std::string& wanted,
                         std::vector<std::string> names) {
  if (names.empty()) return format("{} has no cases, so no '{}'", path, wanted);
  constexpr size_t kMostNamesShown = 20;
  if (names.size() > kMostNamesShown) {
    names.resize(kMostNamesShown);
    names.emplace_back("...");
  }
  if (wanted.empty()) {
    return format("{0} has several cases; choose one as {0}#CASE: {1}", path, join(names, ", "));
  }
  return format("{} has no case '{}'; it has {}", path, wanted, join(names, ", "));
}

}  // namespace

std::pair<std::string, std::string> split_scenario_id(const std::string& id) {
  if (!contains(id, "#") || path_exists(id)) return {id, ""};
  for (size_t at = id.find('#'); at != std::string::npos; at = id.find('#', at + 1)) {
    const std::string path = id.substr(0, at);
    if (path_exists(path) && !is_folder(path)) return {path, id.substr(at + 1)};
  }
  return {id, ""};
}

Checked<Scenario> read_one_scenario(const std::string& id, const std::string& case_name,
                                    const ScenarioReadOptions& options) {
  const auto [path, case_in_id] = split_scenario_id(id);
  const std::string& wanted = case_name.empty() ? case_in_id : case_name;
  const auto file = ScenarioFile::load(path, options);
  if (!file) return tl::unexpected(file.error());

  std::vector<std::string> names;
  for (size_t index = 0; index < file->size(); ++index) {
    auto scenario = file->scenario(index);
    if (!scenario) return scenario;
    const std::string& name = scenario->origin.case_name;
    if (wanted.empty() ? file->size() == 1 : name == wanted) return scenario;
    if (!name.empty()) names.push_back(name);
  }
  return tl::unexpected(
      std::vector<Problem>{{Status::kBadInput, no_such_case(path, wanted, std::move(names))}});
}

Result<Scenario> load_one_scenario(const std::string& id, const std::string& case_name) {
  Checked<Scenario> scenario = read_one_scenario(id, case_name, {});
  if (!scenario) return fail(to_error(scenario.error()));
  return std::move(*scenario);
}

}  // namespace retake::cli
