#include "cli/suite/explore.h"

#include <algorithm>

#include "base/text.h"
#include "capture/run.h"
#include "cli/interrupts.h"
#include "schemas/line_order.h"
#include "schemas/text_test.h"

namespace retake::cli {
namespace {

void sort_file_lines(std::vector<FileEffect>& effects) {
  for (FileEffect& effect : effects) {
    for (std::optional<FileState>* state : {&effect.before, &effect.after}) {
      if (!*state || !(*state)->text) continue;
      std::sort((*state)->text->begin(), (*state)->text->end());
      (*state)->sha256.clear();
    }
  }
}

/// A screen holds the last of the lines, so its rows show their order in more than their places.
void keep_lines_of(std::optional<TerminalCapture>& terminal) {
  if (!terminal) return;
  terminal->steps.clear();
  terminal->erased.clear();
  terminal->written.clear();
  terminal->from_stderr.clear();
  std::sort(terminal->requests.begin(), terminal->requests.end());
  const bool has_scrolled = std::any_of(
      terminal->screens.begin(), terminal->screens.end(),
      [&](const Screen& screen) { return terminal->transcript.size() > screen.lines.size(); });
  if (has_scrolled) terminal->screens.clear();
  for (Screen& screen : terminal->screens) {
    screen.cursor = {};
    std::sort(screen.lines.begin(), screen.lines.end(),
              [](const Line& a, const Line& b) { return a.text < b.text; });
  }
}

/// What counts as the result of a run: its exit statuses, files and lines, in no order.
Capture result_of(Capture capture) {
  sort_output_lines(capture);
  keep_lines_of(capture.terminal);
  sort_file_lines(capture.filesystem_effects);
  for (ProgramCapture& program : capture.programs) keep_lines_of(program.terminal);
  for (Checkpoint& checkpoint : capture.checkpoints) sort_file_lines(checkpoint.filesystem_effects);
  for (CommandCapture& command : capture.commands) {
    keep_lines_of(command.terminal);
    sort_file_lines(command.filesystem_effects);
  }
  return capture;
}

class Explorer {
 public:
  Explorer(Scenario scenario, const capture::RunOptions& options)
      : scenario_(std::move(scenario)), options_(options), ignored_(scenario_.ignore) {
    for (const Dimension dimension :
         {Dimension::kProtocol, Dimension::kProcess, Dimension::kShim, Dimension::kAccess}) {
      if (std::count(ignored_.dimensions.begin(), ignored_.dimensions.end(), dimension) == 0) {
        ignored_.dimensions.push_back(dimension);
      }
    }
  }

  Exploration search(ScheduleRange range) {
    if (!passes(0)) return std::move(result_);
    const Capture usual = result_of(*result_.capture);
    for (std::int64_t number = range.first; number <= range.last; ++number) {
      const bool passed = passes(number);
      if (!result_.capture) return std::move(result_);
      const Capture other = result_of(*result_.capture);
      auto comparison = compare::compare(usual, other, ignored_);
      if (passed && comparison.differences.empty()) continue;
      result_.found = number;
      if (!comparison.differences.empty()) result_.differences = std::move(comparison);
      if (passed && !(repeats(0, usual) && repeats(number, other))) blame_something_else();
      return std::move(result_);
    }
    if (range.last > range.first) {
      result_.notes.push_back(format("{} gave the result of schedule 0",
                                     count_of(range.last - range.first + 1, "other schedule")));
    }
    return std::move(result_);
  }

 private:
  capture::RunResult run(std::int64_t number) {
    scenario_.set_schedule(number);
    capture::RunResult run;
    if (!interrupt_pending()) run = capture::run_scenario(scenario_, options_);
    result_.cancelled = run.cancelled_by != 0 || interrupt_pending();
    return run;
  }

  bool passes(std::int64_t number) {
    capture::RunResult done = run(number);
    result_.skip_reason = std::move(done.skip_reason);
    result_.capture.reset();
    if (result_.cancelled || !result_.skip_reason.empty()) return false;
    result_.capture = std::move(done.capture);
    result_.notes = std::move(done.notes);
    result_.host_notices = std::move(done.host_notices);
    // A text test has its own rules for exit statuses.
    if (text_format_of(scenario_.origin.path)) done.unexpected_exits.clear();
    for (auto* problems : {&done.problems, &done.unscripted, &done.unexpected_exits}) {
      for (Problem& problem : *problems) {
        problem.summary += format(" (schedule {})", number);
        result_.problems.push_back(std::move(problem));
        result_.found = number;
      }
    }
    return result_.problems.empty() && result_.capture;
  }

  bool repeats(std::int64_t number, const Capture& earlier) {
    const auto again = run(number).capture;
    return again && compare::compare(earlier, result_of(*again), ignored_).differences.empty();
  }

  void blame_something_else() {
    result_.problems.push_back(
        {Status::kInconclusive,
         "two runs of one schedule differ, so the order may not be the cause",
         "Something that no schedule controls reaches the result, such as a pid outside the full "
         "sandbox or a real server."});
  }

  Scenario scenario_;
  const capture::RunOptions& options_;
  Ignored ignored_;
  Exploration result_;
};

}  // namespace

std::vector<Flag> explore_flags() {
  return {{.name = "--explore",
           .value = "N",
           .help = "Try N orders of threads and processes, and show the first with another result"},
          {.name = "--schedule",
           .value = "N",
           .help = "Try the order with this number alone, to repeat what --explore found"}};
}

Result<std::optional<ScheduleRange>> read_schedule_range(const Arguments& arguments) {
  RETAKE_ASSIGN(const auto count, arguments.integer("--explore", 1, 1'000'000));
  RETAKE_ASSIGN(const auto one, arguments.integer("--schedule", 0, INT32_MAX));
  if (!count && !one) return std::optional<ScheduleRange>();
  const char* own = count ? "--explore" : "--schedule";
  for (const char* other :
       {"--schedule", "--update", "--repeat", "--record-network", "--prune-cassette"}) {
    if (std::string_view(own) != other && arguments.has(other)) {
      return fail(Status::kBadInput, "{} does not go with {}", own, other);
    }
  }
  return std::optional(count ? ScheduleRange{1, *count} : ScheduleRange{*one, *one});
}

Exploration explore(Scenario scenario, const capture::RunOptions& options, ScheduleRange range) {
  return Explorer(std::move(scenario), options).search(range);
}

}  // namespace retake::cli
