#include "audit/summary.h"

#include <algorithm>

#include "audit/findings/findings.h"
#include "base/os/signals.h"
#include "base/text.h"
#include "schemas/names.h"

namespace retake::audit {
namespace {

constexpr size_t kOutputLinesKept = 20;
constexpr size_t kLongestSummaryText = 400;

std::vector<std::string> last_output_of(const Capture& capture) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& line) {
    if (trim(line).empty()) return;
    if (lines.size() == kOutputLinesKept) lines.erase(lines.begin());
    lines.push_back(line.substr(0, kLongestSummaryText));
  };
  const auto add_all = [&](const auto& terminal, const Streams& streams) {
    for (const std::string& line : streams.out) add(line);
    for (const std::string& line : streams.err) add(line);
    if (!terminal) return;
    for (const Line& line : terminal->transcript) add(line.text);
  };
  if (capture.streams || capture.terminal)
    add_all(capture.terminal, capture.streams.value_or(Streams()));
  for (const ProgramCapture& program : capture.programs)
    add_all(program.terminal, program.streams.value_or(Streams()));
  for (const CommandCapture& command : capture.commands) add_all(command.terminal, command.streams);
  return lines;
}

std::vector<std::string> blind_spots_of(const Scenario& scenario, const Capture& capture) {
  std::vector<std::string> spots;
  for (const Truncation& cut : capture.truncations) {
    spots.push_back(
        format("{} past {}", retake::name_of(cut.dimension), limit_in_words(cut.limit)));
  }
  for (const Unobserved& unknown : capture.residual_unknowns) spots.push_back(unknown.reason);
  for (const std::string& guard : unenforced_guards(*capture.evidence)) {
    spots.push_back(guard + " was not fully enforced");
  }
  if (!scenario.setup.empty()) spots.emplace_back("the processes of the scenario's setup lines");
  if (!scenario.services.empty()) spots.emplace_back("the scenario's services");
  spots.emplace_back("reads of ordinary files");
  return spots;
}

bool timed_out(const Capture& capture) {
  return capture.exit.reason == ExitReason::kTimeout ||
         capture.exit.reason == ExitReason::kIdleTimeout;
}

std::string failed_exit_of(const Scenario& scenario, const Capture& capture) {
  const auto describe = [](std::string_view who, const Exit& exit) {
    if (exit.signal) return format("{} was ended by {}", who, signal_name(*exit.signal));
    return exit.code.value_or(0) == 0 ? "" : format("{} exited with code {}", who, *exit.code);
  };
  const bool is_expected = scenario.expect.exit_code || scenario.expect.signal;
  // A step that expects an exit code has judged it already.
  const auto is_checked = [&](const auto& is_its_step) {
    return scenario.steps &&
           std::any_of(scenario.steps->begin(), scenario.steps->end(), [&](const Step& step) {
             return step.expect && step.expect->exit_code && is_its_step(step);
           });
  };
  for (const CommandCapture& line : capture.commands) {
    if (is_expected && &line == &capture.commands.back()) break;
    if (is_checked([&](const Step& step) {
          return step.is<verb::Run>() && step.as<verb::Run>()->line == line.command;
        })) {
      continue;
    }
    std::string failure = describe(format("`{}`", line.command), line.exit);
    if (!failure.empty()) return failure;
  }
  for (const ProgramCapture& program : capture.programs) {
    const auto is_for_it = [&](const Step& step) {
      return !step.is<verb::Run>() && step.program == program.name;
    };
    if (program.exit.reason == ExitReason::kStopped || is_checked(is_for_it)) continue;
    std::string failure = describe("the program " + program.name, program.exit);
    if (!failure.empty()) return failure;
  }
  // Without a target, the run's exit is that of a line or a program above.
  return is_expected || !scenario.has_target() ? "" : describe("the command", capture.exit);
}

std::string findings_text(const Summary& summary, Severity least) {
  std::vector<std::string> rules;
  size_t count = 0;
  for (const Finding& finding : summary.findings) {
    if (finding.severity < least) continue;
    ++count;
    if (std::count(rules.begin(), rules.end(), finding.rule) == 0) rules.push_back(finding.rule);
  }
  const std::string counted = count_of(count, summary.against ? "new finding" : "finding");
  return count == 0 ? "" : format("{} ({})", counted, join(rules, ", "));
}

std::string reason_of_pass(const Summary& summary, const std::string& failure) {
  const std::string lesser = findings_text(summary, Severity::kInfo);
  std::string reason = !lesser.empty()   ? lesser + " below the level that fails"
                       : summary.against ? "no new findings"
                                         : "no findings";
  size_t accepted = 0;
  for (const UsedException& used : summary.exceptions) accepted += used.findings.size();
  if (accepted > 0) reason += format("; {} accepted", accepted);
  return failure.empty() ? reason : format("{}; {}, as on the base", reason, failure);
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"PASS", "FAIL", "TIMEOUT", "ERROR"};
  return kNames[static_cast<size_t>(verdict)];
}

std::vector<std::string> unenforced_guards(const Evidence& evidence) {
  std::vector<std::string> guards = {"network", "filesystem", "process_cleanup"};
  std::erase_if(guards, [&](const std::string& guard) {
    const auto found = evidence.enforcement.find(guard);
    return found != evidence.enforcement.end() &&
           found->second.level == Enforcement::Level::kEnforced;
  });
  return guards;
}

Summary summarize_problems(const std::vector<Problem>& problems) {
  Summary summary{.status = Status::kPassed};
  for (const Problem& problem : problems) summary.status = combine(summary.status, problem.status);
  for (const Problem& problem : problems) {
    if (problem.status == summary.status && summary.reason.empty())
      summary.reason = problem.summary;
  }
  return summary;
}

std::string exit_text(const Capture& capture) {
  const Exit& exit = capture.exit;
  if (timed_out(capture)) return std::string(retake::name_of(exit.reason));
  return exit.signal ? std::string(signal_name(*exit.signal))
                     : format("code {}", exit.code.value_or(0));
}

std::string failure_of(const Scenario& scenario, const Capture& capture,
                       const std::vector<Problem>& problems) {
  const Summary of_problems = summarize_problems(problems);
  const std::string failure = of_problems.status == Status::kFailed
                                  ? of_problems.reason
                                  : failed_exit_of(scenario, capture);
  return failure.empty() && timed_out(capture) ? "the command did not end in time" : failure;
}

void conclude(Summary& summary, const Scenario& scenario, const Capture& capture,
              std::vector<Problem> problems, std::optional<Severity> fail_on,
              const std::string& failure_of_base) {
  const std::string failure = failure_of(scenario, capture, problems);
  const bool is_known = failure == failure_of_base && !timed_out(capture);
  if (is_known)
    std::erase_if(problems, [](const Problem& one) { return one.status == Status::kFailed; });
  const Summary of_problems = summarize_problems(problems);
  summary.status = of_problems.status;
  summary.reason = of_problems.reason;
  summary.command_failed = !failure.empty();
  std::vector<std::string> failures = {is_known ? "" : failure,
                                       fail_on ? findings_text(summary, *fail_on) : ""};
  std::erase(failures, "");
  if (!failures.empty() && capture.exit.reason != ExitReason::kCancelled) {
    summary.verdict = timed_out(capture) ? Verdict::kTimeout : Verdict::kFail;
    summary.status = Status::kFailed;
    summary.reason = join(failures, "; ");
  } else if (summary.status == Status::kPassed) {
    summary.verdict = Verdict::kPass;
    summary.reason = reason_of_pass(summary, failure);
  }
  summary.only_truncated =
      summary.verdict == Verdict::kError && problems.size() == capture.truncations.size();
  summary.hosts = hosts_asked_for(capture);
  summary.resources = capture.evidence->resources;
  const std::vector<std::string> spots = blind_spots_of(scenario, capture);
  summary.not_observed.insert(summary.not_observed.end(), spots.begin(), spots.end());
  summary.output_end = last_output_of(capture);
}

}  // namespace retake::audit
