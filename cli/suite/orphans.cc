#include "cli/suite/orphans.h"

#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/path.h"
#include "base/regex.h"
#include "cli/output.h"
#include "cli/suite/baseline.h"
#include "cli/suite/host_folders.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

/// A HAR file of a browser's may be there for anything.
bool was_recorded_by_retake(const std::string& path) {
  const Regex creator = Regex::compile(R"("creator"\s*:\s*\{\s*"name"\s*:\s*"retake")").value();
  return is_regular_file(path) && creator.found_in(read_file(path).value_or("").substr(0, 1024));
}

/// A scenario may also hand a cassette to its target, under `files` or in a command.
void collect_har_names(const Json& value, std::set<std::string>& names) {
  const std::string& text = value.text();
  for (size_t at = 0; (at = text.find(".har", at)) != std::string::npos; ++at) {
    const size_t begin = text.find_last_of("/ \t\n\"'=<", at) + 1;
    names.insert(text.substr(begin, at + 4 - begin));
  }
  for (const Json& item : value.items()) collect_har_names(item, names);
  for (const JsonMember& member : value.members()) {
    if (member.key != "cassette") collect_har_names(member.value, names);
  }
}

}  // namespace

void OrphanSearch::add(const Scenario& scenario) {
  if (scenario.expect.baseline) baselines_.insert(baseline_name(scenario));
  search_folders_.insert(search_folder_of(scenario));
  add_mentions(scenario);
}

void OrphanSearch::add_mentions(const Scenario& scenario) {
  cassettes_.insert(cassette_of(scenario));
  collect_har_names(scenario.document, mentioned_names_);
}

void OrphanSearch::add_unreadable(const std::string& path) {
  unreadable_stems_.insert(scenario_stem(path));
}

bool OrphanSearch::is_orphaned_baseline(const std::string& path, BaselineOwners& owners) const {
  if (baselines_.contains(path)) return false;
  for (size_t dot = path.find('.', path.size() - base_name(path).size()); dot != std::string::npos;
       dot = path.find('.', dot + 1)) {
    const std::string stem = path.substr(0, dot);
    if (unreadable_stems_.contains(stem)) return false;
    // A search passes over a scenario with such a name, so nothing has said if it has errors.
    for (const char* extension : {".yaml", ".yml", ".json"}) {
      const std::string other = stem + extension;
      if (other != path && is_regular_file(other) && !ScenarioFile::load(other)) return false;
    }
  }
  return owners.of(path).empty();
}

std::vector<std::string> OrphanSearch::finish(const Discovery& found, BaselineOwners& owners) {
  const auto is_used = [this](const std::string& path) {
    return cassettes_.contains(resolved_place(path)) ||
           mentioned_names_.contains(std::string(base_name(path)));
  };
  std::vector<std::string> orphans = found.cassettes;
  std::erase_if(orphans,
                [&](const auto& it) { return is_used(it) || !was_recorded_by_retake(it); });
  // Unlike a baseline, a cassette may serve a scenario of any other folder.
  if (!orphans.empty() &&
      (!unreadable_stems_.empty() || search_folders_.empty() ||
       !visit_scenarios(search_folders_, [this](const Scenario& it) { add_mentions(it); }))) {
    orphans.clear();
  }
  std::erase_if(orphans, is_used);
  // One that is in use may be a link to another.
  std::set<std::string> linked;
  std::vector<std::string> unowned;
  for (const std::string& path : found.baselines) {
    if (is_orphaned_baseline(path, owners)) unowned.push_back(path);
  }
  for (const std::string& path : unowned.empty() ? std::set<std::string>() : baselines_) {
    linked.insert(resolved_place(path));
  }
  for (const std::string& path : unowned) {
    if (!linked.contains(resolved_place(path))) orphans.push_back(path);
  }
  std::sort(orphans.begin(), orphans.end());
  return orphans;
}

Status delete_orphans(const std::vector<std::string>& paths) {
  Status status = Status::kPassed;
  for (const std::string& path : paths) {
    // Another shard may have been first.
    if (unlink(path.c_str()) == 0 || errno == ENOENT) {
      say(format("deleted {}, which no scenario uses", path));
    } else {
      say(fail_errno("delete", path).value().message);
      status = Status::kInconclusive;
    }
  }
  return status;
}

}  // namespace retake::cli
