#include <sched.h>

#include <algorithm>
#include <ctime>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/interrupts.h"
#include "cli/output.h"
#include "cli/pause/pause.h"
#include "cli/program_use.h"
#include "cli/reporting/suite_reporter.h"
#include "cli/suite/last_run.h"
#include "cli/suite/pool.h"
#include "cli/suite/shard.h"
#include "cli/suite/watch.h"
#include "cli/target_flags.h"
#include "report/escaping.h"
#include "schemas/document/checker.h"
#include "schemas/policy.h"

namespace retake::cli {
namespace {

struct TestSettings {
  Criteria criteria;
  TargetOptions target;
  TestOptions test;
  ReportFiles reports;
  size_t jobs = 1;
  bool fail_fast = false;
  bool quiet = false;
};

Result<Criteria> read_criteria(const Arguments& arguments) {
  Criteria criteria{
      .operands = arguments.operands,
      .tags = arguments.values("--tag"),
      .skip_tags = arguments.values("--skip-tag"),
      .only_failed = arguments.has("--failed"),
      .records_network = arguments.has("--record-network") || arguments.has("--prune-cassette")};
  take_choice(arguments.value("--orphans"), "warn fail delete", criteria.orphans);
  if (arguments.has("--filter")) {
    auto filter = Regex::compile(arguments.value("--filter"));
    if (!filter) return fail(Status::kBadInput, "--filter: {}", filter.error().message);
    criteria.filter = std::move(*filter);
  }
  if (arguments.has("--shard")) {
    RETAKE_ASSIGN(criteria.shard, read_shard(arguments.value("--shard")));
  }
  if (arguments.has("--timings")) {
    RETAKE_ASSIGN(criteria.timings, read_timings(arguments.values("--timings")));
  }
  return criteria;
}

Result<size_t> read_jobs(const Arguments& arguments, const std::vector<Policy>& policies) {
  RETAKE_ASSIGN(const auto given, arguments.integer("--jobs", 1, 4096));
  cpu_set_t cpus;
  std::int64_t jobs =
      given.value_or(sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1);
  for (const Policy& policy : policies)
    jobs = std::min(jobs, policy.max_concurrent_runs.value_or(jobs));
  return std::max<size_t>(jobs, 1);
}

/// Recording is left out: a rerun should not reach real hosts unasked.
std::vector<std::string> flags_for_rerun(const Arguments& arguments) {
  std::vector<std::string> words;
  if (arguments.has("--allow-host-network")) words.emplace_back("--allow-host-network");
  for (const char* flag : {"--executable", "--program", "--policy", "--sandbox", "--pass-env",
                           "--allow-write", "--repeat"}) {
    for (const auto& value : arguments.values(flag)) words.insert(words.end(), {flag, value});
  }
  return words;
}

Result<TestSettings> read_test_settings(const Arguments& arguments) {
  TestSettings settings{.fail_fast = arguments.has("--fail-fast"),
                        .quiet = arguments.has("--quiet")};
  RETAKE_ASSIGN(settings.criteria, read_criteria(arguments));
  RETAKE_ASSIGN(const auto repeat, arguments.integer("--repeat", 1, 1'000'000));
  RETAKE_ASSIGN(settings.target, read_target_flags(arguments));
  RETAKE_ASSIGN(settings.reports, ReportFiles::read(arguments));
  RETAKE_ASSIGN(settings.jobs, read_jobs(arguments, *settings.target.policies));
  const bool html = settings.reports.has("html");
  settings.test = {.run = settings.target.run,
                   .update = arguments.has("--update"),
                   .repeat = repeat.value_or(1),
                   .captures_of_failures = html || settings.reports.has("json"),
                   .captures_of_passes = html,
                   .rerun_flags = flags_for_rerun(arguments)};
  RETAKE_ASSIGN(settings.test.schedules, read_schedule_range(arguments));
  settings.test.run.evidence = false;
  settings.test.run.excerpts = true;
  if (arguments.has("--pause")) {
    RETAKE_TRY(check_can_pause(settings.test.run));
    settings.test.pause = true;
    settings.jobs = 1;
  }
  settings.test.run.frames = settings.test.captures_of_failures;
  return settings;
}

Result<Status> list_entries(const std::vector<SuiteEntry>& entries, EntryLoader& loader) {
  Status status = Status::kPassed;
  std::string ids;
  for (const auto& entry : entries) {
    if (entry.readable) {
      ids += report::safe_line(entry.id()) + '\n';
    } else if (const auto scenario = loader.scenario(entry); !scenario) {
      status = combine(status, say_problems(scenario.error()));
    }
  }
  RETAKE_TRY(print(ids));
  return status;
}

/// Says whether a signal stopped the run.
Result<bool> try_entries(const Selection& selection, EntryLoader& loader,
                         const TestSettings& settings, SuiteReporter& board) {
  const auto& entries = selection.entries;
  std::vector<size_t> running;
  std::set<std::string> unused = settings.test.watched_programs;
  // The last result waits for the others, so that it can carry an unused --program into the
  // reports.
  std::optional<TestAnswer> last;
  size_t answers = 0;
  const auto on_start = [&](size_t index) {
    running.push_back(index);
    board.show_running(entries[running.front()].id());
  };
  const auto on_answer = [&](size_t index, TestAnswer answer) {
    const bool passed = status_of(answer.result.outcome) == Status::kPassed;
    ++answers;
    for (const std::string& name : answer.programs_run) unused.erase(name);
    if (index + 1 == entries.size()) {
      last = std::move(answer);
    } else {
      board.add(index, std::move(answer));
    }
    std::erase(running, index);
    if (!running.empty()) board.show_running(entries[running.front()].id());
    return board.can_print() && (passed || !settings.fail_fast);
  };
  auto interrupted =
      run_in_workers(entries, loader, settings.test, settings.jobs, {on_start, on_answer});
  if (!last) return interrupted;
  for (const std::string& name : answers == entries.size() ? unused : std::set<std::string>()) {
    report::ScenarioResult& result = last->result;
    result.problems.push_back(unused_program_problem(name, selection.program_names));
    result.outcome = report::Outcome::kInvalid;
    result.summary = result.problems.back().summary;
    result.accept_command.clear();
  }
  board.add(entries.size() - 1, std::move(*last));
  return interrupted;
}

/// Removes what a retake that was killed in the middle of a write has left.
void sweep_written_folders(const Selection& selection, const TestOptions& options) {
  std::set<std::string> folders = selection.littered_folders;
  folders.insert(kLastRunFolder);
  for (const auto& entry : selection.entries) {
    if (options.update) folders.insert(parent_path(entry.path));
    if (!options.run.record_network) continue;
    for (const auto& place : entry.real_folders) {
      if (!is_folder(place)) folders.insert(parent_path(place));
    }
  }
  for (const auto& folder : folders) remove_abandoned_writes(folder);
}

struct SuiteEnd {
  Status status = Status::kPassed;
  bool interrupted = false;
};

Result<SuiteEnd> run_selection(const Selection& selection, EntryLoader& loader,
                               TestSettings& settings) {
  const auto& entries = selection.entries;
  const Nanos started = monotonic_now();
  const OrphanAction orphans = settings.criteria.orphans;
  const bool deletes = orphans == OrphanAction::kDelete && selection.all_read;
  SuiteReporter board(
      entries.size(),
      {.started_at = std::time(nullptr),
       .shard = selection.shard,
       .orphaned_baselines = deletes ? std::vector<std::string>() : selection.orphans},
      settings.reports, settings.quiet);
  settings.test.color = board.color();
  defer_interrupts();
  // A read-only checkout is no reason to fail; a run that has something to keep will say so.
  (void)make_last_run_folder();
  sweep_written_folders(selection, settings.test);
  RETAKE_ASSIGN(board.suite().interrupted, try_entries(selection, loader, settings, board));
  for (size_t i = 0; i < entries.size(); ++i) {
    if (board.has(i)) continue;
    board.add(i, {{.path = entries[i].path,
                   .case_name = entries[i].case_name,
                   .outcome = report::Outcome::kNotRun,
                   .summary = "the suite was stopped first"}});
  }
  if (!board.can_print()) board.suite().interrupted = true;
  board.suite().duration_us = (monotonic_now() - started) / kMicrosecond;
  Status deleted = Status::kPassed;
  if (deletes && !board.suite().interrupted) {
    deleted = delete_orphans(selection.orphans);
  } else if (orphans == OrphanAction::kDelete) {
    say(deletes ? "nothing is deleted, as the suite was interrupted"
                : "nothing is deleted, as not every scenario could be read");
  }
  const Status status = combine(board.finish(), deleted);
  return SuiteEnd{status, board.suite().interrupted || !board.can_print()};
}

/// Where only the runs can tell, it has them watch.
Result<> check_flags_have_effect(const Arguments& arguments, const Selection& selection,
                                 TestSettings& settings) {
  const capture::RunOptions& run = settings.test.run;
  if ((run.record_network || run.network.prune) && !selection.has_cassette && selection.all_read)
    return nothing_to_record();
  if (!arguments.has("--allow-unused-programs") && selection.all_read) {
    // What is written cannot wait for the end of the suite.
    if (settings.test.update || run.record_network) {
      RETAKE_TRY(refuse_misspelt_programs(run, selection.program_names));
    }
    settings.test.watched_programs = unused_programs(run, selection.program_names);
  }
  return {};
}

Result<Status> watch_command(const Arguments& arguments, TestSettings& settings) {
  if (arguments.has("--list") || arguments.has("--record-network") ||
      settings.criteria.orphans == OrphanAction::kDelete) {
    return fail(Status::kBadInput,
                "--watch goes with none of --list, --record-network and --orphans delete");
  }
  const auto run_round = [&](const Selection& selection, bool is_first) -> Result<bool> {
    settings.test.watched_programs.clear();
    if (is_first && !settings.criteria.only_failed)
      RETAKE_TRY(check_flags_have_effect(arguments, selection, settings));
    EntryLoader loader;
    RETAKE_ASSIGN(const SuiteEnd end, run_selection(selection, loader, settings));
    return end.interrupted;
  };
  return watch_scenarios(settings.criteria, settings.test.run, settings.reports.paths(), run_round);
}

Result<Status> test_command(const Arguments& arguments) {
  if (arguments.has("--list") && arguments.has("--report")) {
    return fail(Status::kBadInput, "--list runs nothing, so there is nothing for --report");
  }
  RETAKE_ASSIGN(TestSettings settings, read_test_settings(arguments));
  if (arguments.has("--watch")) return watch_command(arguments, settings);
  EntryLoader loader;
  RETAKE_ASSIGN(const Selection selection, select_scenarios(settings.criteria, loader));
  if (selection.matched == 0) {
    say_orphans(selection.orphans);
    return empty_selection_error(settings.criteria, selection);
  }
  if (settings.criteria.timings && !selection.has_timings) {
    say("note: --timings knows none of these scenarios; was its report made in another folder?");
  }
  if (arguments.has("--list")) return list_entries(selection.entries, loader);
  RETAKE_TRY(check_flags_have_effect(arguments, selection, settings));
  RETAKE_ASSIGN(const SuiteEnd end, run_selection(selection, loader, settings));
  return end.status;
}

Command describe_test() {
  Command command{
      .usage = "[PATH...]",
      .description =
          "Runs scenarios and compares each with its baseline. A folder, by default the current "
          "one, is searched for NAME.retake.yaml, .yml and .json. A file is a scenario whatever it "
          "is called, and FILE#CASE is one of its cases. FILE.t is a cram file, and FILE.md a page "
          "whose console blocks are run.",
      .most_operands = kAnyNumber,
      .flags =
          {{.name = "--update",
            .help = "Write the baselines that are missing or differ, but never for a run that "
                    "failed otherwise or was inconclusive",
            .letter = 'u'},
           {.name = "--jobs",
            .value = "N",
            .help = "Run N scenarios at once; by default one for each core",
            .letter = 'j'},
           {.name = "--filter",
            .value = "REGEX",
            .help = "Run the scenarios whose path, case or name has a match"},
           {.name = "--tag",
            .value = "TAG",
            .help = "Run the scenarios that have one of these tags",
            .repeatable = true},
           {.name = "--skip-tag",
            .value = "TAG",
            .help = "Leave out the scenarios that have this tag",
            .repeatable = true},
           {.name = "--failed", .help = "Run the scenarios that did not pass when last run"},
           {.name = "--shard",
            .value = "I/N",
            .help =
                "Run part I of N, counted from 1; auto asks Slurm, Kubernetes, GitLab or Bazel"},
           {.name = "--timings",
            .value = "FILE",
            .help = "Balance the shards by the durations in this JSON report, and start the "
                    "longest scenarios first",
            .repeatable = true},
           {.name = "--list", .help = "Print the selected scenarios, and run nothing"},
           {.name = "--fail-fast", .help = "Stop at the first scenario that does not pass"},
           {.name = "--repeat",
            .value = "N",
            .help = "Run each scenario N times, and explain what varies"},
           {.name = "--watch",
            .help = "Keep going, and rerun the scenarios whose file, fixtures or programs change"},
           {.name = "--pause",
            .help = "Where a step fails, hand the live program to this terminal, and print what "
                    "is typed as steps"},
           {.name = "--orphans",
            .value = "ACTION",
            .help = "What to do with baselines and cassettes that no scenario uses",
            .choices = {"warn", "fail", "delete"}},
           {.name = "--quiet", .help = "Print no line for a scenario that passes", .letter = 'q'},
           ReportFiles::flag()},
      .run = test_command};
  for (Flag& flag : explore_flags()) command.flags.push_back(std::move(flag));
  add_program_flags(command);
  add_recording_flags(command);
  add_target_flags(command);
  command.runs_in_worker = false;  // Each scenario has one of its own.
  return command;
}

const CommandEntry kTestEntry("test", "Run scenarios and compare each with its baseline",
                              describe_test);

}  // namespace
}  // namespace retake::cli
