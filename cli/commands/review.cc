#include <unistd.h>

#include "base/os/files.h"
#include "base/sha256.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/interrupts.h"
#include "cli/key_reader.h"
#include "cli/one_scenario.h"
#include "cli/output.h"
#include "cli/suite/baseline.h"
#include "cli/suite/baseline_secrets.h"
#include "cli/suite/last_run.h"
#include "cli/suite/owners.h"
#include "cli/suite/repeats.h"
#include "cli/suite/text_test.h"
#include "cli/target_flags.h"
#include "cli/worker.h"
#include "compare/compare.h"
#include "report/console.h"
#include "report/diff_text.h"
#include "schemas/capture_file.h"

namespace retake::cli {
namespace {

enum class ReviewChoice { kAccept, kReject, kSkip, kQuit };

struct PendingChange {
  Scenario scenario;
  std::optional<Baseline> baseline;
  Capture capture;
  std::string warning;
  std::optional<TextResult> text;  ///< For a cram file or a page, which holds its own output.
};

/// Fails where the run no longer speaks for the files as they are.
Result<PendingChange> load_pending_change(const LastFailure& failure) {
  PendingChange change;
  RETAKE_ASSIGN(change.scenario, load_one_scenario(failure.path, failure.case_name));
  const bool is_text = text_format_of(failure.path).has_value();
  if (!is_text) RETAKE_TRY(BaselineOwners().check_unshared(failure.path, failure.case_name));
  RETAKE_ASSIGN(change.baseline, read_baseline(change.scenario));
  const std::string path = last_capture_path(failure.id());
  RETAKE_ASSIGN(const std::string text, read_file(path));
  const std::string baseline_sha256 = change.baseline ? sha256_hex(change.baseline->text) : "";
  const char* changed = change.scenario.origin.sha256 != failure.scenario_sha256 ? "scenario"
                        : baseline_sha256 != failure.baseline_sha256             ? "baseline"
                        : sha256_hex(text) != failure.capture_sha256             ? "kept capture"
                                                                                 : nullptr;
  if (changed != nullptr) return fail(Status::kFailed, "its {} has changed since the run", changed);
  RETAKE_ASSIGN(change.capture, parse_capture(text, path));
  if (is_text) {
    RETAKE_ASSIGN(change.text, judge_text_test(change.scenario, change.capture));
  }
  if (!change.baseline) return change;
  if (auto cleaned = clean_baseline(change.scenario, {}, change.baseline->text, text)) {
    change.baseline->capture = std::move(cleaned->capture);
    change.warning = std::move(cleaned->warning);
  }
  return change;
}

std::string pending_change_text(const PendingChange& change, std::string_view title) {
  const bool color = use_color(STDOUT_FILENO);
  const Capture nothing{.normalization = change.capture.normalization};
  const auto comparison =
      change.text ? change.text->changes
                  : compare::compare(change.baseline ? change.baseline->capture : nothing,
                                     change.capture, change.scenario.ignore);
  const std::string heading =
      format("{}: {}", title,
             change.baseline || change.text ? report::diff_summary(comparison) : "new baseline");
  return report::problem_text({.summary = heading, .detail = change.warning}, "", color) +
         report::diff_text(comparison, {.color = color, .indent = "  ", .max_lines = 5000});
}

/// Byte by byte, so that what follows the line stays unread. Nothing at the end of input.
std::optional<std::string> read_answer_line() {
  constexpr size_t kLongestAnswer = 4096;
  std::string line;
  char byte = 0;
  while (line.size() < kLongestAnswer && read(STDIN_FILENO, &byte, 1) == 1) {
    if (byte == '\n') return line;
    line += byte;
  }
  if (line.empty() || line.size() == kLongestAnswer) return std::nullopt;
  return line;
}

constexpr std::string_view kReviewQuestion = "[a]ccept, [r]eject, [s]kip or [q]uit? ";
constexpr std::string_view kChoiceWords[] = {"accept", "reject", "skip", "quit"};

std::optional<ReviewChoice> choice_named(std::string_view answer) {
  const std::string start = to_lower(trim(answer));
  for (size_t i = 0; i < std::size(kChoiceWords) && !start.empty(); ++i) {
    if (kChoiceWords[i].starts_with(start)) return static_cast<ReviewChoice>(i);
  }
  return std::nullopt;
}

ReviewChoice ask_for_key() {
  const KeyReader keys;
  print_to_stderr(kReviewQuestion);
  std::optional<ReviewChoice> choice;
  while (!choice) choice = choice_named(std::string(1, keys.next().value_or('q')));
  print_to_stderr(format("{}\n", kChoiceWords[static_cast<size_t>(*choice)]));
  return *choice;
}

ReviewChoice ask_for_choice() {
  if (isatty(STDIN_FILENO) != 0) return ask_for_key();
  for (;;) {
    print_to_stderr(kReviewQuestion);
    const auto line = read_answer_line();
    print_to_stderr("\n");
    if (const auto choice = choice_named(line.value_or("quit"))) return *choice;
  }
}

/// The flags of the run. A file must not be able to widen the sandbox, so a run with a flag that
/// does is not repeated, and `outside_effects` says so.
Result<TargetOptions> options_for_repeats(const LastFailure& failure,
                                          std::string& outside_effects) {
  Arguments arguments;
  for (size_t i = 0; i < failure.flags.size(); ++i) {
    const std::string& flag = failure.flags[i];
    if (flag == "--allow-host-network" || i + 1 == failure.flags.size()) continue;
    const std::string& value = failure.flags[++i];
    if (flag == "--allow-write" || (flag == "--sandbox" && value != "required")) {
      outside_effects = format("it had {} {}", flag, value);
    } else if (contains(" --executable --program --policy --sandbox --pass-env ",
                        " " + flag + " ")) {
      arguments.flags[flag].push_back(value);
    }
  }
  RETAKE_ASSIGN(TargetOptions target, read_target_flags(arguments));
  target.run.evidence = false;
  return target;
}

/// Replaces the run that was shown by one that later runs will be like. Returns notes.
Result<std::vector<std::string>> repeat_change(const LastFailure& failure, PendingChange& change) {
  const Scenario& scenario = change.scenario;
  std::string outside;
  RETAKE_ASSIGN(TargetOptions target, options_for_repeats(failure, outside));
  if (outside.empty()) outside = outside_effects_of(scenario, target.run, &change.capture);
  if (!outside.empty()) return std::vector{note_on_single_run(outside)};
  target.run.capture_version = change.capture.version;
  const Pins earlier = change.capture.pins;
  SearchResult found = run_and_pin(scenario, {target.run, earlier}, earlier);
  if (!found.varying.empty()) {
    return fail(Status::kFailed, "not accepted, as it {}:\n{}", variation_summary(found),
                trim(variation_report(scenario, found.varying)));
  }
  if (!found.problems.empty()) {
    const Error error = to_error(found.problems);
    return fail(error.status, "not accepted, as a repeat did not pass:\n{}", error.message);
  }
  if (!found.steady) return fail(Status::kInconclusive, "the repeats were interrupted");
  if (!runs_are_alike(scenario, *found.steady, change.capture)) {
    if (const auto place = unexplained_difference(scenario, change.capture, found, false)) {
      return fail(Status::kFailed,
                  "not accepted, as repeats are unlike the run that was shown ({}); run retake "
                  "test again",
                  printable(*place));
    }
  }
  if (!found.steady->pins.empty() && change.capture.version < kCaptureVersion) {
    return fail(Status::kFailed,
                "not accepted, as it needs pins, which a baseline of version 1 cannot hold; run "
                "retake test -u");
  }
  change.capture = std::move(*found.steady);
  std::vector<std::string> notes = notes_on_written(change.capture, earlier);
  if (found.date_unchecked) notes.push_back(note_on_unchecked_date(*found.date_unchecked));
  return notes;
}

Result<> accept_change(const LastFailure& failure) {
  // Another retake, or an editor, may have been at work while the question stood or the runs went.
  RETAKE_ASSIGN(PendingChange change, load_pending_change(failure));
  RETAKE_ASSIGN(const std::vector<std::string> notes, repeat_change(failure, change));
  RETAKE_TRY(load_pending_change(failure));
  if (change.text) {
    RETAKE_ASSIGN(const TextResult text, judge_text_test(change.scenario, change.capture));
    RETAKE_TRY(write_file_atomically(failure.path, text.outcome.updated));
  } else {
    RETAKE_TRY(write_file_atomically(baseline_name(change.scenario),
                                     write_capture(change.capture, false)));
  }
  for (const std::string& note : notes) say(format("note: {}: {}", failure.id(), note));
  forget_failure(failure.path, failure.case_name);
  return {};
}

/// The answer is the status as one byte, and then the message.
Result<> accept_in_worker(const LastFailure& failure) {
  RETAKE_ASSIGN(const std::string answer, ask_worker([&] {
                  defer_interrupts();
                  const Result<> done = accept_change(failure);
                  return done ? "" : static_cast<char>(done.error().status) + done.error().message;
                }));
  if (answer.empty()) return {};
  return fail(Error{answer.substr(1), static_cast<Status>(answer[0])});
}

/// The scenario still counts for --failed.
Result<> reject_change(const LastFailure& failure) {
  return remember_failure({failure.path, failure.case_name}, "");
}

Result<Status> review_changes(const std::vector<LastFailure>& pending) {
  Status status = Status::kPassed;
  size_t accepted = 0;
  size_t rejected = 0;
  size_t number = 0;
  for (const auto& failure : pending) {
    const std::string title = format("[{}/{}] {}", ++number, pending.size(), failure.id());
    const auto change = load_pending_change(failure);
    if (!change) {
      say(format("{}: {}; run retake test again", title, change.error().message));
      continue;
    }
    RETAKE_TRY(print((number > 1 ? "\n" : "") + pending_change_text(*change, title)));
    const ReviewChoice choice = ask_for_choice();
    if (choice == ReviewChoice::kQuit) break;
    if (choice == ReviewChoice::kSkip) continue;
    const bool accepts = choice == ReviewChoice::kAccept;
    if (const auto done = accepts ? accept_in_worker(failure) : reject_change(failure)) {
      ++(accepts ? accepted : rejected);
    } else {
      say(format("{}: {}", failure.id(), done.error().message));
      status = combine(status, done.error().status);
    }
  }
  RETAKE_TRY(print(format("{} accepted, {} rejected, {} skipped\n", accepted, rejected,
                          pending.size() - accepted - rejected)));
  return status;
}

/// No later run of a case that has left its file would clear its record.
void forget_removed_cases() {
  for (const LastFailure& failure : last_failures()) {
    if (failure.case_name.empty() || load_one_scenario(failure.path, failure.case_name)) continue;
    if (ScenarioFile::load(failure.path)) forget_failure(failure.path, failure.case_name);
  }
}

Result<Status> review_command(const Arguments& /*arguments*/) {
  forget_removed_cases();
  std::vector<LastFailure> pending = last_failures();
  const size_t others =
      std::erase_if(pending, [](const auto& failure) { return failure.capture_sha256.empty(); });
  if (others > 0) {
    say(format("note: {} did not pass and left nothing to accept; see retake test --failed",
               count_of(others, "scenario")));
  }
  if (!pending.empty()) return review_changes(pending);
  RETAKE_TRY(print("nothing to review from retake test in this folder\n"));
  return Status::kPassed;
}

Command describe_review() {
  return {.description =
              "Shows each difference that retake test last found from this folder, and takes one "
              "key for an answer, or a line where standard input is no terminal. Accept writes "
              "that run as the baseline, after the repeats "
              "that test -u makes. Reject discards the run, and skip keeps it for later.",
          .run = review_command};
}

const CommandEntry kReviewEntry("review", "Accept or reject the last run's differences",
                                describe_review);

}  // namespace
}  // namespace retake::cli
