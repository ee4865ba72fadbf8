#include "cli/suite/scenario_test.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/sha256.h"
#include "base/text.h"
#include "capture/run.h"
#include "cli/cassettes.h"
#include "cli/interrupts.h"
#include "cli/pause/pause.h"
#include "cli/program_use.h"
#include "cli/stored_files.h"
#include "cli/suite/baseline.h"
#include "cli/suite/baseline_secrets.h"
#include "cli/suite/folder_turn.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/host_user_hint.h"
#include "cli/suite/last_run.h"
#include "cli/suite/repeats.h"
#include "cli/suite/text_test.h"
#include "compare/compare.h"
#include "report/diff_text.h"
#include "schemas/capture_file.h"

namespace retake::cli {
namespace {

using report::Outcome;

/// Whether equal bytes are enough for two captures to count as equal.
bool is_complete(const Capture& capture) {
  return capture.truncations.empty() && capture.residual_unknowns.empty();
}

/// One scenario's way from its file to its result.
class ScenarioTest {
 public:
  ScenarioTest(const SuiteEntry& entry, const TestOptions& options) : options_(options) {
    result_.path = entry.path;
    result_.case_name = entry.case_name;
  }

  void judge(const Scenario& scenario) {
    result_.name = scenario.name;
    result_.description = scenario.description;
    result_.tags = scenario.tags;
    result_.ignored = scenario.ignore;
    record_.scenario_sha256 = scenario.origin.sha256;
    if (!options_.run.programs.empty()) {
      has_unused_programs_ = !unused_programs(options_.run, program_names_of(scenario)).empty();
    }
    if (scenario.skip) {
      result_.summary = *scenario.skip;
      result_.outcome = Outcome::kSkipped;
      return;
    }
    if (scenario.expect.baseline) result_.baseline_path = baseline_name(scenario);
    const auto turn = FolderTurn::wait_for(real_folders_of(scenario, options_.run.record_network));
    if (!turn) {
      result_.outcome = Outcome::kNotRun;
      return;
    }
    started_ = monotonic_now();  // The wait would mislead --timings.
    if (options_.schedules) return try_schedules(scenario);
    if (!load_baseline(scenario) || !load_pins(scenario) || !run_first(scenario)) return;
    if (status_ == Status::kPassed && !repeat(scenario)) return;
    if (scenario.expect.baseline) hold_against_baseline(scenario);
    if (text_format_of(scenario.origin.path)) hold_against_text(scenario);
    settle_cassette();
  }

  void add_problem(Problem problem) {
    count_against(problem.status, problem.summary.substr(0, problem.summary.find('\n')));
    result_.problems.push_back(std::move(problem));
  }

  TestAnswer finish() {
    if (result_.outcome == Outcome::kNotRun) {
      result_ = {.path = result_.path, .case_name = result_.case_name, .outcome = Outcome::kNotRun};
    } else if (status_ == Status::kPassed) {
      forget_failure(result_.path, result_.case_name);
      if (options_.captures_of_passes && capture_) result_.actual = write_capture(*capture_, true);
    } else {
      finish_failure();
    }
    result_.duration_us = (monotonic_now() - started_) / kMicrosecond;
    return {std::move(result_), std::move(colored_diff_), std::move(host_notices_),
            std::move(programs_run_)};
  }

 private:
  /// The summary follows the status that the scenario ends with.
  void count_against(Status status, std::string summary) {
    if (combine(status_, status) != status_) result_.summary = std::move(summary);
    status_ = combine(status_, status);
  }

  void try_schedules(const Scenario& scenario) {
    Exploration tried = explore(scenario, options_.run, *options_.schedules);
    if (tried.cancelled || !tried.skip_reason.empty()) {
      result_.summary = std::move(tried.skip_reason);
      result_.outcome = tried.cancelled ? Outcome::kNotRun : Outcome::kSkipped;
      return;
    }
    result_.notes = std::move(tried.notes);
    host_notices_ = std::move(tried.host_notices);
    capture_ = std::move(tried.capture);
    if (tried.found) flags_.insert(flags_.begin(), {"--schedule", std::to_string(*tried.found)});
    for (Problem& problem : tried.problems) add_problem(std::move(problem));
    if (!tried.differences) return;
    show_differences(*tried.differences);
    if (status_ != Status::kPassed) return;
    count_against(Status::kFailed,
                  format("schedule {} gives another result than schedule 0", *tried.found));
  }

  /// A broken baseline should stop the run before it starts. A large one takes so long to parse
  /// that this is left until it proves to differ from the run's text.
  bool load_baseline(const Scenario& scenario) {
    constexpr size_t kLargeBaseline = 1 << 20;
    auto text = read_baseline_text(scenario);
    if (!text) return may_replace_baseline(text.error());
    baseline_text_ = std::move(*text);
    const bool can_wait = baseline_text_ && baseline_text_->size() > kLargeBaseline &&
                          starts_as_plain_capture(*baseline_text_);
    return can_wait || parse_loaded(scenario);
  }

  bool load_pins(const Scenario& scenario) {
    if (baseline_) stored_pins_ = baseline_->pins;
    if (text_format_of(result_.path)) {
      const auto pins = read_text_test(result_.path).and_then([&](const TextTest& test) {
        return pins_of_text(test, result_.path);
      });
      if (!pins) add_problem({pins.error().status, pins.error().message});
      stored_pins_ = pins.value_or(Pins());
    }
    pins_ = pins_that_apply(scenario, stored_pins_);
    return status_ == Status::kPassed;
  }

  bool has_old_baseline() const {
    return baseline_ && baseline_->version < kCaptureVersion && !baseline_->from_rea_v2;
  }

  /// An update makes the current format. Any other run records what its baseline did.
  capture::RunOptions run_options() const {
    capture::RunOptions options = options_.run;
    if (baseline_ && !options_.update) options.capture_version = baseline_->version;
    return options;
  }

  /// Says whether the test can go on.
  bool parse_loaded(const Scenario& scenario) {
    if (!baseline_text_ || baseline_) return true;
    auto parsed = parse_baseline(scenario, *baseline_text_);
    if (parsed) {
      baseline_ = std::move(*parsed);
      return true;
    }
    baseline_text_.reset();
    return may_replace_baseline(parsed.error());
  }

  /// An update replaces a broken baseline, such as one with conflict markers, but not a newer one.
  bool may_replace_baseline(const Error& error) {
    if (const auto other = check_replaceable(result_.baseline_path, Stored::kBaseline); !other) {
      add_problem({Status::kBadInput, other.error().message});
      return false;
    }
    if (error.error_number == 0 && options_.update) return true;
    add_problem({Status::kBadInput, error.message});
    if (error.error_number == 0) {
      result_.notes.push_back("to replace the baseline: " + test_command("-u "));
    }
    return false;
  }

  std::optional<Capture> run_once(const Scenario& scenario, const capture::RunOptions& options,
                                  const std::string& label) {
    capture::RunResult run;
    const bool cancelled_before = interrupt_pending();
    if (!cancelled_before) run = run_and_replay(scenario, options, pins_);
    if (label.empty() && may_do_without_pins(scenario, run)) {
      capture::RunResult unpinned = run_and_replay(scenario, options);
      if (unpinned.problems.empty() || unpinned.cancelled_by != 0) {
        run = std::move(unpinned);
        pins_ = {};
      }
    }
    if (cancelled_before || run.cancelled_by != 0) {
      result_.outcome = Outcome::kNotRun;
      return std::nullopt;
    }
    if (!run.skip_reason.empty()) {
      result_.summary = std::move(run.skip_reason);
      result_.outcome = Outcome::kSkipped;
      return std::nullopt;
    }
    // A text test has its own rules for exit statuses.
    if (text_format_of(scenario.origin.path)) run.unexpected_exits.clear();
    for (auto* problems : {&run.problems, &run.unscripted, &run.unexpected_exits}) {
      for (Problem& problem : *problems) {
        problem.summary += label;
        add_problem(std::move(problem));
      }
    }
    if (label.empty()) {
      cassette_ = std::move(run.cassette);
      result_.notes = std::move(run.notes);
      host_notices_ = std::move(run.host_notices);
    }
    return std::move(run.capture);
  }

  /// What was pinned for an earlier program may be what fails this one.
  bool may_do_without_pins(const Scenario& scenario, const capture::RunResult& run) const {
    return options_.update && !pins_.empty() && !run.problems.empty() && run.cancelled_by == 0 &&
           !options_.run.record_network && !options_.pause &&
           outside_effects_of(scenario, options_.run, run.capture ? &*run.capture : nullptr)
               .empty();
  }

  bool run_first(const Scenario& scenario) {
    capture::RunOptions options = run_options();
    ProgramWatch watch(options_.watched_programs, options);
    Pause pause;
    if (options_.pause) options.after_failure = &pause;
    const Nanos before = monotonic_now();
    capture_ = run_once(scenario, options, "");
    run_time_ = monotonic_now() - before;
    if (pause.happened()) capture_.reset();
    for (const std::string& name : watch.take_names_run()) programs_run_.push_back(name);
    if (!capture_) return false;
    text_ = write_capture(*capture_, false);
    if (status_ == Status::kPassed && !is_complete(*capture_)) {
      const auto alone = compare::compare(*capture_, *capture_, scenario.ignore);
      if (alone.status() != Status::kPassed) {
        add_problem(
            {alone.status(), "the run was not wholly observed", join(alone.limitations, "\n")});
      }
    }
    return true;
  }

  /// Makes the runs of --repeat, and those that an update needs. Says whether they were alike, and
  /// `capture_` is then the one to judge.
  bool repeat(const Scenario& scenario) {
    Samples samples;
    if (!run_repeats(scenario, samples)) return result_.outcome != Outcome::kNotRun;
    const bool varies = !samples.variants.empty();
    if (options_.update && (varies || is_outdated(scenario))) {
      const std::string outside = outside_effects_of(scenario, options_.run, &*capture_);
      if (outside.empty()) return pin_what_varies(scenario, std::move(samples));
      if (options_.repeat == 1 && !accept_single_run(outside)) return false;
    }
    if (!varies) return true;
    samples.variants.insert(samples.variants.begin(), *capture_);
    count_against(Status::kFailed, format("varies: {} of {} runs differ from the first",
                                          options_.repeat - samples.alike, options_.repeat));
    result_.diff = variation_report(scenario, samples.variants);
    if (!options_.update && outside_effects_of(scenario, options_.run, &*capture_).empty()) {
      result_.notes.push_back("this pins the seed, the clock or the schedule where that helps: " +
                              test_command("-u "));
    }
    return false;
  }

  /// Later runs replay what the first one recorded.
  capture::RunOptions repeat_options() const { return replaying(run_options(), cassette_); }

  /// Says whether all of them passed. It leaves `samples.first` alone.
  bool run_repeats(const Scenario& scenario, Samples& samples) {
    constexpr size_t kMostVariantsKept = 8;
    capture::RunOptions options = repeat_options();
    options.frames = false;
    const bool is_compared = scenario.expect.baseline || text_format_of(result_.path);
    for (std::int64_t number = 2; number <= options_.repeat; ++number) {
      auto capture =
          run_once(scenario, options, format(" (run {} of {})", number, options_.repeat));
      if (!capture) return false;
      if (status_ != Status::kPassed) {
        take_capture(std::move(*capture));
        return false;
      }
      if (!is_compared || write_capture(*capture, false) == text_ ||
          runs_are_alike(scenario, *capture_, *capture)) {
        ++samples.alike;
      } else if (samples.variants.size() < kMostVariantsKept) {
        samples.variants.push_back(std::move(*capture));
      }
    }
    return true;
  }

  void take_capture(Capture capture) {
    capture_ = std::move(capture);
    text_ = write_capture(*capture_, false);
  }

  /// Whether an update has something to write.
  bool is_outdated(const Scenario& scenario) {
    if (text_format_of(result_.path)) {
      const auto judged = judge_text_test(scenario, *capture_);
      return judged && !judged->outcome.not_run && !judged->outcome.skipped &&
             (!judged->outcome.matches || pins_changed());
    }
    if (!scenario.expect.baseline || baseline_text_ == text_ || !parse_loaded(scenario))
      return false;
    return !baseline_ || has_old_baseline() || pins_changed() ||
           compare_with_baseline(scenario).status() != Status::kPassed;
  }

  bool pins_changed() const { return options_.update && capture_->pins != stored_pins_; }

  bool accept_single_run(const std::string& outside_effects) {
    if (capture_->evidence && capture_->evidence->has_forced_switch()) {
      add_problem(
          {Status::kInconclusive,
           "a switch between threads was forced, so only repeats can show that runs agree",
           format("It is not repeated unasked, since {}. Add --repeat 5.", outside_effects)});
      return false;
    }
    notes_if_written_.push_back(note_on_single_run(outside_effects));
    return true;
  }

  bool pin_what_varies(const Scenario& scenario, Samples samples) {
    samples.first = *capture_;
    SearchResult found = repeat_and_pin(scenario,
                                        {.options = repeat_options(),
                                         .earlier = pins_that_apply(scenario, stored_pins_),
                                         .least_runs = options_.repeat},
                                        std::move(samples), run_time_);
    if (found.date_unchecked)
      notes_if_written_.push_back(note_on_unchecked_date(*found.date_unchecked));
    if (found.steady) {
      take_capture(std::move(*found.steady));
      return true;
    }
    if (!found.varying.empty()) {
      count_against(Status::kFailed, variation_summary(found));
      result_.diff = variation_report(scenario, found.varying);
    }
    for (Problem& problem : found.problems) add_problem(std::move(problem));
    if (status_ == Status::kPassed) result_.outcome = Outcome::kNotRun;
    result_.notes.emplace_back("nothing is written, as the next run could fail");
    pins_ = {};
    return false;
  }

  compare::Comparison compare_with_baseline(const Scenario& scenario) {
    // The scenario says whether order counts, whatever it said when the baseline was written.
    baseline_->normalization.unordered = scenario.normalization.unordered;
    return compare::compare(*baseline_, *capture_, scenario.ignore);
  }

  void hold_against_baseline(const Scenario& scenario) {
    const bool run_passed = status_ == Status::kPassed;
    if (has_old_baseline() && options_.update && run_passed)
      return write_update(baseline_name(scenario), text_);
    if (has_old_baseline() && !options_.update) {
      host_notices_.emplace_back(
          "some baselines are of version 1, and what it never recorded is not compared; "
          "`retake test -u` would widen them");
    }
    if (baseline_text_ == text_ || !parse_loaded(scenario)) return;
    std::optional<compare::Comparison> comparison;
    if (baseline_) comparison = compare_with_baseline(scenario);
    if (comparison && comparison->status() == Status::kPassed && !(run_passed && pins_changed()))
      return;

    if (baseline_) hide_baseline_secrets(scenario, *comparison);
    if (run_passed && options_.update) return write_update(baseline_name(scenario), text_);
    if (run_passed) result_.accept_command = test_command("-u ");
    if (comparison && (run_passed || !comparison->differences.empty())) {
      show_differences(*comparison);
      if (auto hint = has_old_baseline() ? host_user_hint(scenario, *comparison) : std::nullopt) {
        result_.notes.push_back(std::move(*hint));
      }
      // Under -u a difference is what was asked for, and only the run's own problems count.
      if (!options_.update) count_against(comparison->status(), report::diff_summary(*comparison));
    } else if (run_passed) {
      count_against(Status::kFailed, format("no baseline: {} is missing", result_.baseline_path));
    }
    if (options_.update) result_.notes.emplace_back("the baseline is not written for such a run");
  }

  /// A baseline from before a secret was recognized must not bring it into a diff or a report.
  void hide_baseline_secrets(const Scenario& scenario, compare::Comparison& comparison) {
    auto cleaned = clean_baseline(scenario, options_.run.pass_environment, *baseline_text_, text_);
    if (!cleaned) return;
    comparison = compare::compare(cleaned->capture, *capture_, scenario.ignore);
    shown_baseline_ = std::move(cleaned->text);
    if (options_.update) {
      result_.notes.push_back(std::move(cleaned->warning));
    } else {
      add_problem({Status::kFailed, std::move(cleaned->warning)});
    }
  }

  void hold_against_text(const Scenario& scenario) {
    const auto judged = judge_text_test(scenario, *capture_);
    if (!judged) return add_problem({judged.error().status, judged.error().message});
    const compare::TextOutcome& outcome = judged->outcome;
    if (outcome.skipped && status_ == Status::kPassed) {
      result_.summary = "it exited with 80";
      result_.outcome = Outcome::kSkipped;
    }
    if (outcome.skipped || (outcome.matches && !(status_ == Status::kPassed && pins_changed())))
      return;
    if (outcome.not_run) {
      const SourceLocation place{result_.path, static_cast<int>(*outcome.not_run + 1), 1};
      add_problem({Status::kFailed, "the shell never got to this command", "", place});
    }
    if (status_ == Status::kPassed && options_.update)
      return write_update(result_.path, outcome.updated);
    if (status_ == Status::kPassed) result_.accept_command = test_command("-u ");
    show_differences(judged->changes);
    count_against(Status::kFailed, "the output changed");
  }

  void show_differences(const compare::Comparison& comparison) {
    result_.diff = report::diff_text(comparison);
    if (options_.color) colored_diff_ = report::diff_text(comparison, {true, "  "});
    if (options_.captures_of_failures) result_.comparison = to_json(compare::to_json(comparison));
  }

  bool write_cassette() {
    const Result<> stored = store_cassette(std::exchange(cassette_, std::nullopt));
    if (!stored) add_problem({Status::kInconclusive, stored.error().message});
    return stored.has_value();
  }

  /// A cassette that went with a baseline is replaced only by one that goes with it too.
  void settle_cassette() {
    if (!cassette_) return;
    const bool run_passed = result_.problems.empty();
    if (status_ == Status::kPassed ||
        (run_passed && (!cassette_->replaces_another || !baseline_text_))) {
      write_cassette();
      return;
    }
    if (!cassette_->replaces_another) return;
    result_.notes.push_back(format("{} is kept as it was, like the baseline", cassette_->path));
    reviewable_ = false;
  }

  void write_update(const std::string& path, const std::string& text) {
    if (!write_cassette()) return;
    if (const auto written = write_file_atomically(path, text)) {
      result_.outcome = Outcome::kUpdated;
      for (const auto& notes : {notes_on_written(*capture_, stored_pins_), notes_if_written_}) {
        result_.notes.insert(result_.notes.end(), notes.begin(), notes.end());
      }
    } else {
      add_problem({Status::kInconclusive, written.error().message});
    }
  }

  void note_service_logs(const Evidence& evidence) {
    constexpr size_t kLastLines = 20;
    for (const auto& [name, lines] : evidence.service_logs) {
      const auto first = lines.end() - std::min(lines.size(), kLastLines);
      const std::string text = join({first, lines.end()}, "\n  ");
      if (trim(text).empty()) continue;
      result_.notes.push_back(format("the service {} printed:\n  {}", name, trim(text)));
    }
  }

  void finish_failure() {
    if (capture_ && capture_->evidence) note_service_logs(*capture_->evidence);
    if (!pins_.empty() && !result_.problems.empty()) {
      result_.notes.push_back(
          format("it ran with {}, which an earlier -u pinned", pins_text(pins_)));
    }
    result_.outcome = report::outcome_of(status_);
    result_.rerun_command = test_command(options_.update ? "-u " : "");
    const std::string actual = capture_ ? write_capture(*capture_, true) : "";
    record_.path = result_.path;
    record_.case_name = result_.case_name;
    record_.flags = flags_;
    if (reviewable_ && !result_.accept_command.empty()) record_.capture_sha256 = sha256_hex(actual);
    if (baseline_text_) record_.baseline_sha256 = sha256_hex(*baseline_text_);
    if (!remember_failure(record_, actual)) {
      host_notices_.push_back(format(
          "{}/ cannot be written, so review and --failed will miss this run", kLastRunFolder));
    }
    if (!options_.captures_of_failures) return;
    result_.actual = actual;
    if (baseline_text_) result_.expected = shown_baseline_.value_or(*baseline_text_);
  }

  std::string test_command(std::string_view flag) const {
    const std::string id = result_.path.starts_with('-') ? "./" + result_.id() : result_.id();
    std::string flags;
    for (const std::string& word : flags_) flags += shell_quote(word) + " ";
    return format("retake test {}{}{}{}", flag, flags,
                  has_unused_programs_ ? "--allow-unused-programs " : "", shell_quote(id));
  }

  const TestOptions& options_;
  std::vector<std::string> flags_ = options_.rerun_flags;
  Nanos started_ = monotonic_now();
  report::ScenarioResult result_;
  Status status_ = Status::kPassed;
  std::optional<std::string> baseline_text_;
  std::optional<Capture> baseline_;            ///< That text, once it is parsed.
  std::optional<std::string> shown_baseline_;  ///< That text without secrets, if it has any.
  Pins stored_pins_;                           ///< As the baseline or the text has them.
  Pins pins_;                                  ///< Those that the first run and --repeat use.
  Nanos run_time_ = 0;
  std::vector<std::string> notes_if_written_;
  std::optional<Capture> capture_;
  std::string text_;                              ///< `capture_` as a baseline.
  std::optional<capture::NewCassette> cassette_;  ///< Until it is written.
  bool reviewable_ = true;  ///< The run can be accepted by writing its baseline alone.
  LastFailure record_;
  std::string colored_diff_;
  std::vector<std::string> host_notices_;
  std::vector<std::string> programs_run_;
  bool has_unused_programs_ = false;
};

}  // namespace

TestAnswer try_scenario(const SuiteEntry& entry, EntryLoader& loader, const TestOptions& options) {
  if (entry.is_stray) {
    const Problem& problem = *entry.refusal;
    return {{.path = entry.path,
             .outcome = report::outcome_of(problem.status),
             .summary = problem.summary,
             .problems = {problem}}};
  }
  ScenarioTest test(entry, options);
  if (auto scenario = loader.scenario(entry)) {
    test.judge(*scenario);
  } else {
    for (Problem& problem : scenario.error()) test.add_problem(std::move(problem));
  }
  return test.finish();
}

TestAnswer lost_test(const SuiteEntry& entry, const Error& error, const TestOptions& options) {
  ScenarioTest test(entry, options);
  test.add_problem({error.status, error.message});
  return test.finish();
}

}  // namespace retake::cli
