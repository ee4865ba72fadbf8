#include "cli/suite/selection.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/os/files.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "cli/one_scenario.h"
#include "cli/program_use.h"
#include "cli/suite/discovery.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/last_run.h"
#include "cli/suite/shard.h"
#include "schemas/document/checker.h"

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

Failure no_scenario_in(const std::string& folder) {
  return fail(Status::kBadInput,
              "no scenario found in {}: a search takes NAME.retake.yaml, .yml and .json\n"
              "To make one: retake record -- PROGRAM",
              folder);
}

class Selector {
 public:
  Selector(const Criteria& criteria, EntryLoader& loader) : criteria_(criteria), loader_(loader) {}

  Result<> add_file(const ScenarioPath& named) {
    const auto& file = loader_.file(named.path);
    if (!file) {
      orphans_.add_unreadable(named.path);
      selection_.all_read = false;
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
      note_found(*scenario);
      if (!named.cases.empty() && unseen.erase(entry.case_name) == 0) continue;
      ++selection_.found;
      if (!fits_criteria(*scenario, entry, criteria_)) continue;
      entry.real_folders = real_folders_of(*scenario, criteria_.records_network);
      if (!is_wanted(entry)) continue;
      note_selected(*scenario, entry);
      by_case.emplace(scenario->origin.case_name, std::move(entry));
    }
    // For its message, which lists the cases that there are.
    if (!unseen.empty()) RETAKE_TRY(load_one_scenario(named.path, *unseen.begin()));
    for (auto& [name, entry] : by_case) offer(std::move(entry));
    return {};
  }

  Result<Selection> finish(const Discovery& found) {
    if (selection_.matched > 0) RETAKE_TRY(check_all_criteria_count(found));
    selection_.littered_folders = found.littered_folders;
    selection_.all_read = selection_.all_read && found.obstacles.empty();
    for (const auto& [path, why] : found.obstacles) {
      orphans_.add_unreadable(path);
      offer_stray({Status::kBadInput, why, "", {path}});
    }
    selection_.orphans = orphans_.finish(found, baseline_owners_);
    if (criteria_.orphans == OrphanAction::kFail && selection_.matched > 0) {
      for (const std::string& path : selection_.orphans) {
        offer_stray({Status::kFailed,
                     "no scenario uses this file; --orphans delete removes it",
                     "",
                     {path}});
      }
    }
    std::stable_sort(selection_.entries.begin(), selection_.entries.end(),
                     [](const SuiteEntry& a, const SuiteEntry& b) { return a.path < b.path; });
    if (criteria_.timings) apply_timings();
    refuse_shared_cassettes();
    selection_.shard = criteria_.shard;
    if (selection_.shard) selection_.shard->suite = matched_keys_.hex_digest().substr(0, 16);
    return std::move(selection_);
  }

 private:
  void note_tags(const Scenario& scenario) {
    for (const std::string& tag : scenario.tags) tags_.insert(to_lower(tag));
  }

  void note_found(const Scenario& scenario) {
    orphans_.add(scenario);
    note_tags(scenario);
    search_folders_.insert(search_folder_of(scenario));
    if (criteria_.records_network) cassette_owners_.add(scenario);
  }

  void note_selected(const Scenario& scenario, SuiteEntry& entry) {
    selection_.program_names.merge(program_names_of(scenario));
    selection_.has_cassette = selection_.has_cassette || !scenario.replay.cassette.empty();
    if (scenario.expect.baseline) {
      refuse_unless(baseline_owners_.check_unshared(entry.path, entry.case_name), entry);
    }
  }

  static void refuse_unless(const Result<>& allowed, SuiteEntry& entry) {
    if (!allowed) entry.refusal = {Status::kBadInput, allowed.error().message, "", {entry.path}};
  }

  /// It waits until every file is known, as a search would not find those that were named.
  void refuse_shared_cassettes() {
    if (!criteria_.records_network) return;
    for (SuiteEntry& entry : selection_.entries) {
      const auto scenario = loader_.scenario(entry);
      if (scenario && !scenario->skip)
        refuse_unless(cassette_owners_.check_may_record(*scenario), entry);
    }
  }

  /// Beside one that matches, a misspelt folder or tag would go unnoticed.
  Result<> check_all_criteria_count(const Discovery& found) {
    if (!found.empty_operands.empty()) return no_scenario_in(found.empty_operands.front());
    if (criteria_.orphans != OrphanAction::kWarn && !found.searched_a_folder) {
      return fail(Status::kBadInput, "--orphans looks at whole folders, and none was searched");
    }
    for (const auto& [flag, tags] :
         {std::pair{"--tag", &criteria_.tags}, {"--skip-tag", &criteria_.skip_tags}}) {
      for (const std::string& tag : *tags) {
        if (tags_.contains(to_lower(tag)) || !selection_.all_read) continue;
        // One command line may serve every part of a project.
        visit_scenarios(std::exchange(search_folders_, {}),
                        [this](const Scenario& other) { note_tags(other); });
        if (tags_.contains(to_lower(tag))) continue;
        return fail(Status::kBadInput, "{}: no scenario has the tag '{}'{}", flag, tag,
                    suggestion(tag, {tags_.begin(), tags_.end()}));
      }
    }
    return {};
  }

  bool is_wanted(const SuiteEntry& entry) const {
    return !criteria_.only_failed || failed_last_time(entry.path, entry.case_name);
  }

  void offer_stray(Problem problem) {
    std::string path = problem.place.file;
    offer({.path = std::move(path),
           .readable = false,
           .refusal = std::move(problem),
           .is_stray = true});
  }

  void offer(SuiteEntry entry) {
    ++selection_.matched;
    if (criteria_.shard) {
      const std::string key = portable_id(entry.path, entry.case_name);
      matched_keys_.update(key + '\0');
      if (!criteria_.timings && !belongs_to_shard(key, *criteria_.shard)) return;
    }
    selection_.entries.push_back(std::move(entry));
  }

  void apply_timings() {
    std::vector<SuiteEntry> all = std::exchange(selection_.entries, {});
    std::vector<std::string> ids;
    ids.reserve(all.size());
    for (const SuiteEntry& entry : all) ids.push_back(portable_id(entry.path, entry.case_name));
    const std::vector<std::int64_t> durations = expected_durations(ids, *criteria_.timings);
    const report::Shard own = criteria_.shard.value_or(report::Shard());
    const std::vector<std::int64_t> shards = balanced_shards(durations, own.count);
    for (size_t i = 0; i < all.size(); ++i) {
      selection_.has_timings |= criteria_.timings->contains(ids[i]);
      // So that a merge refuses shards that were cut by different timings.
      matched_keys_.update(format("{} ", shards[i]));
      all[i].expected_us = durations[i];
      if (shards[i] == own.index) selection_.entries.push_back(std::move(all[i]));
    }
  }

  const Criteria& criteria_;
  EntryLoader& loader_;
  Selection selection_;
  BaselineOwners baseline_owners_;
  CassetteOwners cassette_owners_;
  OrphanSearch orphans_;
  std::set<std::string> tags_;
  std::set<std::string> search_folders_;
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
  if (entry.refusal) return tl::unexpected(std::vector{*entry.refusal});
  const auto& loaded = file(entry.path);
  if (!loaded) return tl::unexpected(loaded.error());
  if (entry.index_in_file < loaded->size()) {
    auto scenario = loaded->scenario(entry.index_in_file);
    if (!scenario || scenario->origin.case_name == entry.case_name) return scenario;
  }
  return tl::unexpected(std::vector<Problem>{
      {Status::kBadInput, "the file's cases changed while the suite ran", "", {entry.path}}});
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
  return no_scenario_in(criteria.operands.empty() ? "this folder" : join(criteria.operands, ", "));
}

}  // namespace retake::cli
