#include "cli/suite/watch.h"

#include <algorithm>
#include <map>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/interrupts.h"
#include "cli/output.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/inputs.h"
#include "cli/suite/last_run.h"

// Files are polled. That needs no watch for each folder, and sees a file that is replaced, one in a
// folder that a clean build makes anew, and changes on a network or a container's shared mount.

namespace retake::cli {
namespace {

using ChangeStamps = std::map<std::string, std::uint64_t>;

struct WatchedScenario {
  /// As they were before its last run, so that an edit during that run counts.
  ChangeStamps inputs;
  /// What a round may write itself, as it was after the last: the baseline and real folders.
  ChangeStamps writable;
  bool operator==(const WatchedScenario&) const = default;
};

class SuiteWatcher {
 public:
  SuiteWatcher(Criteria criteria, const capture::RunOptions& options, std::set<std::string> outputs)
      : criteria_(std::move(criteria)), options_(options), left_out_(std::move(outputs)) {
    left_out_.insert(options.allow_write.begin(), options.allow_write.end());
  }

  Result<Status> watch(const WatchRound& run) {
    for (bool is_first = true;; is_first = false) {
      auto due = select_changed(is_first);
      if (!due && is_first) return fail(due.error());
      if (!due) say(due.error().message);
      if (due && !due->entries.empty()) {
        if (!is_first) print_to_stderr("\n");
        RETAKE_ASSIGN(const bool interrupted, run(*due, is_first));
        if (interrupted) return Status::kInconclusive;
        note_what_was_written();
      }
      if (!due || is_first || !due->entries.empty()) {
        const size_t failing = count_failing();
        say(format("watching {}{}; Ctrl+C ends", count_of(watched_.size(), "scenario"),
                   failing > 0 ? format(", {} failing", failing) : ""));
      }
      if (!wait_for_change()) return count_failing() > 0 ? Status::kFailed : Status::kPassed;
    }
  }

 private:
  std::uint64_t stamp(const std::string& path) {
    const auto [known, is_new] = seen_.try_emplace(path);
    if (is_new) known->second = change_stamp_of(path, left_out_);
    return known->second;
  }

  WatchedScenario look_at(const SuiteEntry& entry, EntryLoader& loader) {
    WatchedScenario now;
    std::set<std::string> inputs{absolute_path(entry.path)};
    if (const auto scenario = loader.scenario(entry)) {
      inputs = input_paths_of(*scenario, options_);
    } else {
      for (const Problem& problem : scenario.error()) {
        if (!problem.place.file.empty()) inputs.insert(absolute_path(problem.place.file));
      }
    }
    for (const std::string& path : inputs) now.inputs[path] = stamp(path);
    std::vector<std::string> writable = entry.real_folders;
    writable.push_back(absolute_path(baseline_path_of(entry.path, entry.case_name)));
    for (const std::string& path : writable) now.writable[path] = stamp(path);
    return now;
  }

  std::vector<std::string> files_found() const {
    std::vector<std::string> paths;
    const Discovery found = discover_scenarios(criteria_.operands).value_or(Discovery());
    for (const ScenarioPath& scenario : found.scenarios) paths.push_back(scenario.path);
    for (const auto& [path, why] : found.obstacles) paths.push_back(path);
    return paths;
  }

  /// Those that failed last time come first.
  Result<Selection> select_changed(bool is_first) {
    files_ = files_found();
    EntryLoader loader;
    Criteria criteria = criteria_;
    criteria.only_failed = false;
    RETAKE_ASSIGN(Selection selection, select_scenarios(criteria, loader));
    if (selection.matched == 0) return empty_selection_error(criteria, selection);
    seen_.clear();
    real_folders_.clear();
    auto before = std::exchange(watched_, {});
    std::erase_if(selection.entries, [&](const SuiteEntry& entry) {
      real_folders_.insert(real_folders_.end(), entry.real_folders.begin(),
                           entry.real_folders.end());
      const Key key{entry.path, entry.case_name};
      const bool unchanged = (watched_[key] = look_at(entry, loader)) == before[key];
      return unchanged ||
             (is_first && criteria_.only_failed && !failed_last_time(key.first, key.second));
    });
    std::stable_partition(
        selection.entries.begin(), selection.entries.end(),
        [](const auto& entry) { return failed_last_time(entry.path, entry.case_name); });
    if (!is_first) selection.orphans.clear();
    return selection;
  }

  /// Otherwise a scenario that changes its own folder would run for ever.
  void note_what_was_written() {
    const ChangeStamps before = std::exchange(seen_, {});
    for (auto& [key, scenario] : watched_) {
      for (auto& [path, value] : scenario.writable) value = stamp(path);
      for (auto& [path, value] : scenario.inputs) {
        const bool may_be_written =
            is_folder(path) && overlaps_any(resolved_place(path), real_folders_);
        if (may_be_written) value = stamp(path);
      }
    }
    seen_.insert(before.begin(), before.end());
  }

  /// Returns once files have changed and are at rest again, as a linker takes a while to write its
  /// output. False where a signal came first.
  bool wait_for_change() {
    constexpr Nanos kShortestPause = 100 * kMillisecond;
    Nanos pause = kShortestPause;
    for (bool changed = false; !wait_for_interrupt(pause);) {
      const Nanos started = monotonic_now();
      const ChangeStamps before = std::exchange(seen_, {});
      for (const auto& [path, value] : before) stamp(path);
      const auto files_before = std::exchange(files_, files_found());
      const bool at_rest = seen_ == before && files_ == files_before;
      if (at_rest && changed) return true;
      changed = !at_rest;
      // However large the project, looking takes a twentieth of a CPU at most.
      pause = changed ? kShortestPause : std::max(kShortestPause, 20 * (monotonic_now() - started));
    }
    return false;
  }

  size_t count_failing() const {
    return std::count_if(watched_.begin(), watched_.end(), [](const auto& scenario) {
      return failed_last_time(scenario.first.first, scenario.first.second);
    });
  }

  using Key = std::pair<std::string, std::string>;  ///< A path and a case.

  const Criteria criteria_;
  const capture::RunOptions& options_;
  std::set<std::string> left_out_;
  std::map<Key, WatchedScenario> watched_;
  std::vector<std::string> real_folders_;
  std::vector<std::string> files_;
  ChangeStamps seen_;  ///< Of every watched path, at the last look.
};

}  // namespace

Result<Status> watch_scenarios(Criteria criteria, const capture::RunOptions& options,
                               const std::set<std::string>& outputs, const WatchRound& run) {
  defer_interrupts();
  return SuiteWatcher(std::move(criteria), options, outputs).watch(run);
}

}  // namespace retake::cli
