#include "cli/suite/selection.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/os/files.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "cli/one_scenario.h"
#include "cli/suite/discovery.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/last_run.h"
#include "cli/suite/shard.h"

namespace retake::cli {
namespace {

bool has_any_tag(const Scenario& scenario, const std::vector<std::string>& tags) {
  return std::find_first_of(scenario.tags.begin(), scenario.tags.end(), tags.begin(), tags.end(),
                            equals_ignoring_case) != scenario.tags.end();
}

bool fits_criteria(const Scenario& scenario, const SuiteEntry& entry, const Criteria& criteria) {
  if (!criteria.tags.empty() && !has_any_tag(scenario, criteria.tags)) return false;
  if (has_any_tag(scenario, criteria.skip_tags)) return false;
  if (!criteria.filter) return true;
  const std::string stem(base_name(scenario_stem(entry.path)));
  for (const auto& text : {entry.id(), stem, entry.case_name, scenario.name}) {
    if (!text.empty() && criteria.filter->found_in(text)) return true;
  }
  return false;
}

class Selector {
 public:
  Selector(const Criteria& criteria, EntryLoader& loader) : criteria_(criteria), loader_(loader) {}

  Result<> add_file(const ScenarioPath& named) {
    const auto& file = loader_.file(named.path);
    if (!file) {
      unreadable_stems_.insert(scenario_stem(named.path));
      ++selection_.found;
      offer({.path = named.path, .readable = false});
      return {};
    }
    std::set<std::string> unseen = named.cases;
    std::map<std::string, SuiteEntry> by_case;
    for (size_t index = 0; index < file->size(); ++index) {
      const auto scenario = file->scenario(index);
      if (!scenario) return fail(to_error(scenario.error()));
      SuiteEntry entry{named.path, scenario->origin.case_name, index};
      claim_baseline(entry, *scenario);
      if (!named.cases.empty() && unseen.erase(entry.case_name) == 0) continue;
      ++selection_.found;
      if (!fits_criteria(*scenario, entry, criteria_)) continue;
      entry.real_folders = real_folders_of(*scenario, criteria_.records_network);
      by_case.emplace(scenario->origin.case_name, std::move(entry));
    }
    // For its message, which lists the cases that there are.
    if (!unseen.empty()) RETAKE_TRY(load_one_scenario(named.path, *unseen.begin()));
    for (auto& [name, entry] : by_case) offer(std::move(entry));
    return {};
  }

  Selection finish(const Discovery& found) {
    selection_.littered_folders = found.littered_folders;
    for (const auto& path : found.baselines) {
      if (is_orphan(path)) selection_.orphaned_baselines.push_back(path);
    }
    selection_.shard = criteria_.shard;
    if (selection_.shard) selection_.shard->suite = matched_keys_.hex_digest().substr(0, 16);
    return std::move(selection_);
  }

 private:
  void claim_baseline(SuiteEntry& entry, const Scenario& scenario) {
    const auto [owner, is_first] =
        baseline_owners_.emplace(baseline_path_of(entry.path, entry.case_name), entry.id());
    if (!is_first && scenario.expect.baseline) entry.shares_baseline_with = owner->second;
  }

  void offer(SuiteEntry entry) {
    if (criteria_.only_failed && entry.readable && !failed_last_time(entry.path, entry.case_name)) {
      return;
    }
    ++selection_.matched;
    if (criteria_.shard) {
      // The machines that share a suite may each have it at another absolute path.
      const std::string key = report::scenario_id(
          relative_path(absolute_path(entry.path), absolute_path(".")), entry.case_name);
      matched_keys_.update(key + '\0');
      if (!belongs_to_shard(key, *criteria_.shard)) return;
    }
    selection_.entries.push_back(std::move(entry));
  }

  /// A baseline may also belong to a file that has errors, or to one that a search passes over.
  bool is_orphan(const std::string& baseline) const {
    if (baseline_owners_.contains(baseline)) return false;
    for (size_t dot = baseline.find('.', baseline.size() - base_name(baseline).size());
         dot != std::string::npos; dot = baseline.find('.', dot + 1)) {
      const std::string stem = baseline.substr(0, dot);
      if (unreadable_stems_.contains(stem)) return false;
      for (const char* extension : {".yaml", ".yml", ".json"}) {
        if (stem + extension != baseline && path_exists(stem + extension)) return false;
      }
    }
    return true;
  }

  const Criteria& criteria_;
  EntryLoader& loader_;
  Selection selection_;
  std::map<std::string, std::string> baseline_owners_;
  std::set<std::string> unreadable_stems_;
  Sha256 matched_keys_;
};

}  // namespace

const Checked<ScenarioFile>& EntryLoader::file(const std::string& path) {
  if (path != path_) {
    file_.reset();
    file_.emplace(ScenarioFile::load(path));
    path_ = path;
  }
  return *file_;
}

Checked<Scenario> EntryLoader::scenario(const SuiteEntry& entry) {
  const auto refuse = [&](std::string why) {
    return tl::unexpected(
        std::vector<Problem>{{Status::kBadInput, std::move(why), "", {entry.path}}});
  };
  const auto& loaded = file(entry.path);
  if (!loaded) return tl::unexpected(loaded.error());
  if (!entry.shares_baseline_with.empty()) {
    return refuse(format("{} is also the baseline of {}; rename one of the two",
                         baseline_path_of(entry.path, entry.case_name),
                         entry.shares_baseline_with));
  }
  if (entry.index_in_file < loaded->size()) {
    auto scenario = loaded->scenario(entry.index_in_file);
    if (!scenario || scenario->origin.case_name == entry.case_name) return scenario;
  }
  return refuse("the file's cases changed while the suite ran");
}

Result<Selection> select_scenarios(const Criteria& criteria, EntryLoader& loader) {
  std::vector<std::string> operands = criteria.operands;
  if (criteria.only_failed && operands.empty()) {
    for (const auto& failure : last_failures()) operands.push_back(failure.path);
    if (operands.empty()) return Selection{};
  }
  RETAKE_ASSIGN(const Discovery found, discover_scenarios(operands));
  Selector selector(criteria, loader);
  for (const auto& file : found.scenarios) RETAKE_TRY(selector.add_file(file));
  return selector.finish(found);
}

Failure empty_selection_error(const Criteria& criteria, const Selection& selection) {
  if (criteria.only_failed) {
    return fail(Status::kBadInput,
                "--failed matches no scenario: none of those selected failed when last run from "
                "this folder");
  }
  if (selection.found > 0) {
    return fail(Status::kBadInput,
                "no scenario matches the selection, out of {}; --list shows them", selection.found);
  }
  return fail(Status::kBadInput,
              "no scenario found in {}: a search takes NAME.retake.yaml, .yml and .json\n"
              "To make one: retake record -- PROGRAM",
              criteria.operands.empty() ? "this folder" : join(criteria.operands, ", "));
}

}  // namespace retake::cli
