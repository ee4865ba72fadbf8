#include "cli/one_scenario.h"

#include "base/os/files.h"
#include "base/text.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {

std::pair<std::string, std::string> split_scenario_id(const std::string& id) {
  if (!contains(id, "#") || path_exists(id)) return {id, ""};
  for (size_t at = id.find('#'); at != std::string::npos; at = id.find('#', at + 1)) {
    const std::string path = id.substr(0, at);
    if (path_exists(path) && !is_folder(path)) return {path, id.substr(at + 1)};
  }
  return {id, ""};
}

Result<Scenario> load_one_scenario(const std::string& id, const std::string& case_name) {
  const auto [path, case_in_id] = split_scenario_id(id);
  const std::string& wanted = case_name.empty() ? case_in_id : case_name;
  const auto file = ScenarioFile::load(path);
  if (!file) return fail(to_error(file.error()));

  std::vector<std::string> names;
  for (size_t index = 0; index < file->size(); ++index) {
    auto scenario = file->scenario(index);
    if (!scenario) return fail(to_error(scenario.error()));
    const std::string& name = scenario->origin.case_name;
    if (wanted.empty() ? file->size() == 1 : name == wanted) return std::move(*scenario);
    if (!name.empty()) names.push_back(name);
  }
  if (names.empty()) return fail(Status::kBadInput, "{} has no cases, so no '{}'", path, wanted);
  constexpr size_t kMostNamesShown = 20;
  if (names.size() > kMostNamesShown) {
    names.resize(kMostNamesShown);
    names.emplace_back("...");
  }
  if (wanted.empty()) {
    return fail(Status::kBadInput, "{} has several cases; choose one with --case: {}", path,
                join(names, ", "));
  }
  return fail(Status::kBadInput, "{} has no case '{}'; it has {}", path, wanted, join(names, ", "));
}

}  // namespace retake::cli
