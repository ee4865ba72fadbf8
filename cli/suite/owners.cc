#include "cli/suite/owners.h"

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/stored_files.h"
#include "cli/suite/discovery.h"
#include "cli/suite/host_folders.h"
#include "report/results.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

/// The same however the file was reached.
std::string real_id_of(const Scenario& scenario) {
  const std::string& path = scenario.origin.path;
  return report::scenario_id(join_path(resolved_place(parent_path(path)), base_name(path)),
                             scenario.origin.case_name);
}

}  // namespace

const std::multimap<std::string, std::string>& BaselineOwners::files_in(const std::string& folder) {
  const auto [files, is_new] = folders_.try_emplace(folder);
  if (!is_new) return files->second;
  for (const std::string& name : list_folder(folder).value_or(std::vector<std::string>())) {
    if (!name.ends_with(".baseline.json") && !name.ends_with(".har") && !name.ends_with('~')) {
      files->second.emplace(scenario_stem(name), name);
    }
  }
  return files->second;
}

const std::map<std::string, std::string>& BaselineOwners::baselines_of(const std::string& file) {
  const auto [baselines, is_new] = files_.try_emplace(file);
  if (!is_new || !is_regular_file(file)) return baselines->second;
  const auto loaded = ScenarioFile::load(file);
  if (!loaded && is_scenario_name(file)) baselines->second.emplace(baseline_path_of(file), file);
  for (size_t index = 0; loaded && index < loaded->size(); ++index) {
    const auto scenario = loaded->scenario(index);
    if (!scenario || !scenario->expect.baseline) continue;
    const std::string& name = scenario->origin.case_name;
    baselines->second.emplace(baseline_path_of(file, name), report::scenario_id(file, name));
  }
  return baselines->second;
}

std::vector<std::string> BaselineOwners::of(const std::string& path, const std::string& except) {
  const std::string name(base_name(path));
  const std::string prefix = path.substr(0, path.size() - name.size());
  const auto& files = files_in(parent_path(path));
  std::vector<std::string> ids;
  // The name is STEM.baseline.json or STEM.CASE.baseline.json, and both parts may hold dots.
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    for (auto [file, end] = files.equal_range(name.substr(0, dot)); file != end; ++file) {
      if (file->second == base_name(except)) continue;
      const auto& baselines = baselines_of(prefix + file->second);
      if (const auto own = baselines.find(path); own != baselines.end()) ids.push_back(own->second);
    }
  }
  return ids;
}

Result<> BaselineOwners::check_unshared(const std::string& scenario_path,
                                        const std::string& case_name) {
  const std::string baseline = baseline_path_of(scenario_path, case_name);
  const std::vector<std::string> others = of(baseline, scenario_path);
  if (others.empty()) return {};
  return fail(Status::kBadInput, "{} is also the baseline of {}; rename that or {}", baseline,
              others.front(), report::scenario_id(scenario_path, case_name));
}

void CassetteOwners::add(const Scenario& scenario) {
  const std::string cassette = cassette_of(scenario);
  if (cassette.empty()) return;
  ids_[cassette].emplace(real_id_of(scenario),
                         report::scenario_id(scenario.origin.path, scenario.origin.case_name));
}

Result<> CassetteOwners::check_may_record(const Scenario& scenario) {
  const std::string cassette = cassette_of(scenario);
  if (cassette.empty()) return {};
  RETAKE_TRY(check_replaceable(cassette, Stored::kCassette));
  RETAKE_TRY(check_name_is_free(cassette, Stored::kCassette));
  if (const std::string folder = search_folder_of(scenario); searched_.insert(folder).second) {
    visit_scenarios({folder}, [this](const Scenario& other) { add(other); });
  }
  for (const auto& [real_id, id] : ids_[cassette]) {
    if (real_id == real_id_of(scenario)) continue;
    return fail(Status::kBadInput,
                "{} is also the cassette of {}, whose exchanges a recording of {} would replace; "
                "give each its own",
                relative_path(cassette, resolved_place(".")), id,
                report::scenario_id(scenario.origin.path, scenario.origin.case_name));
  }
  return {};
}

Failure nothing_to_record() {
  return fail(Status::kBadInput,
              "--record-network would record nothing: no selected scenario has replay.cassette");
}

}  // namespace retake::cli
