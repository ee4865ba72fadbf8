#include "cli/reporting/suite_reporter.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "cli/interrupts.h"
#include "cli/output.h"
#include "report/console.h"

namespace retake::cli {

using report::Outcome;

namespace {

/// Interrupts are deferred during a suite, so a reader that has stopped reading must not hold it.
Result<> print_until_interrupted(std::string_view text) {
  constexpr int kLookAgainMs = 100;
  for (; !text.empty(); text.remove_prefix(std::min<size_t>(text.size(), PIPE_BUF))) {
    pollfd output{STDOUT_FILENO, POLLOUT, 0};
    while (poll(&output, 1, kLookAgainMs) == 0) {
      if (is_stopping()) return fail_errno("write", "standard output", EINTR);
    }
    RETAKE_TRY(print(text.substr(0, PIPE_BUF)));
  }
  return {};
}

}  // namespace

SuiteReporter::SuiteReporter(size_t count, report::SuiteResult heading, const ReportFiles& reports,
                             bool quiet)
    : count_(count),
      suite_(std::move(heading)),
      reports_(reports),
      quiet_(quiet),
      fd_(reports.use_standard_output() ? STDERR_FILENO : STDOUT_FILENO),
      color_(use_color(fd_)),
      answers_(count) {
  suite_.at = [this](size_t index) { return answer_at(index).result; };
}

void SuiteReporter::show_running(std::string_view id) {
  if (!progress_.enabled()) return;
  const std::string failed = not_passed_.empty() ? "" : format(", {} failed", not_passed_.size());
  progress_.show(format("[{}/{}{}] {}", suite_.size(), count_, failed, id));
}

void SuiteReporter::add(size_t index, TestAnswer answer) {
  auto& notices = suite_.host_notices;
  for (auto& notice : std::exchange(answer.host_notices, {})) {
    if (std::find(notices.begin(), notices.end(), notice) == notices.end()) {
      notices.push_back(std::move(notice));
    }
  }
  suite_.count_in(answer.result.outcome);
  if (status_of(answer.result.outcome) != Status::kPassed) not_passed_.push_back(index);
  answers_.put(index, encode_answer(answer));
  for (; answers_.has(shown_); ++shown_) {
    show_line(shown_ == index ? answer.result : answer_at(shown_).result);
  }
}

Status SuiteReporter::finish() {
  progress_.clear();
  show_sections();
  std::sort(suite_.host_notices.begin(), suite_.host_notices.end());
  for (const auto& notice : suite_.host_notices) say("note: " + notice);
  say_orphans(suite_.orphaned_baselines);
  // A log stays the same from run to run; only a person is told the time.
  const std::string time =
      isatty(fd_) != 0 ? format(" ({:.2f} s)", static_cast<double>(suite_.duration_us) / 1e6) : "";
  show(format("{}{}{}\n", not_passed_.empty() ? "" : "\n", report::suite_summary(suite_, color_),
              time));
  const Status status = combine(suite_.status(), reports_.write(suite_));
  return can_print_ ? status : combine(status, Status::kInconclusive);
}

TestAnswer SuiteReporter::answer_at(size_t index) const {
  auto answer = answers_.get(index).and_then(decode_answer);
  if (answer) return std::move(*answer);
  return {{.outcome = Outcome::kInconclusive, .summary = answer.error().message}};
}

void SuiteReporter::show_line(const report::ScenarioResult& result) {
  const bool passed = status_of(result.outcome) == Status::kPassed;
  // A lone failure has its section, which starts with the same line.
  const bool hidden = passed ? quiet_ || result.outcome == Outcome::kNotRun : count_ == 1;
  if (!hidden) show(report::result_line(result, color_));
  if (!passed) return;
  for (const auto& note : result.notes) {
    progress_.clear();
    say(format("note: {}: {}", result.id(), note));
  }
}

void SuiteReporter::show_sections() {
  std::sort(not_passed_.begin(), not_passed_.end());
  for (const size_t index : not_passed_) {
    const TestAnswer answer = answer_at(index);
    const std::string gap = count_ == 1 ? "" : "\n";
    if (answer.result.outcome == Outcome::kInvalid || answer.result.outcome == Outcome::kRefused) {
      print_to_stderr(gap + report::result_section(answer.result, use_color(STDERR_FILENO), ""));
    } else {
      show(gap + report::result_section(answer.result, color_, answer.colored_diff));
    }
  }
}

void SuiteReporter::show(std::string_view text) {
  if (!can_print_) return;
  progress_.clear();
  if (fd_ == STDERR_FILENO) return print_to_stderr(text);
  if (const auto printed = print_until_interrupted(text); !printed) {
    can_print_ = false;
    say(printed.error().message);
  }
}

void say_orphans(const std::vector<std::string>& baselines) {
  for (const auto& path : baselines) {
    say(format("note: {} is an orphan: no scenario uses it, so it can be deleted", path));
  }
}

}  // namespace retake::cli
