#include "capture/exit_checks.h"

#include <algorithm>

#include "base/text.h"
#include "capture/expectations.h"
#include "schemas/enum_names.h"

namespace retake::capture {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

/// How many calls of shims may have ended with `code`.
std::ptrdiff_t shim_calls_with(int code, const Scenario& scenario, const Capture& capture) {
  return std::count_if(
      capture.shim_calls.begin(), capture.shim_calls.end(), [&](const ShimCall& call) {
        if (call.outcome != EventOutcome::kMatched) return code == kNotFound;
        return std::any_of(scenario.command_shims.begin(), scenario.command_shims.end(),
                           [&](const CommandShim& shim) {
                             return shim.name == call.name &&
                                    std::any_of(
                                        shim.routes.begin(), shim.routes.end(),
                                        [&](const auto& route) { return route.exit_code == code; });
                           });
      });
}

std::string output_of(const std::optional<TerminalCapture>& terminal, const Streams& streams) {
  std::string text = join(streams.out, "\n") + join(streams.err, "\n");
  for (size_t i = 0; terminal && i < terminal->transcript.size(); ++i)
    text += terminal->transcript[i].text + "\n";
  return text;
}

Problem not_found(std::string_view what, int code, const std::string& output,
                  const SourceLocation& place) {
  return {Status::kFailed,
          format("{} ended with status {}: a command {}", what, code,
                 code == kNotFound ? "was not found" : "could not be executed"),
          format("{}\nWhere that is meant, say so with `expect: {{exit_code: {}}}`.",
                 last_lines("the output", output), code),
          place};
}

}  // namespace

std::vector<Problem> commands_not_found(const Scenario& scenario, const Observation& observation,
                                        const Capture& capture) {
  std::vector<Problem> problems;
  for (const int code : {kNotExecutable, kNotFound}) {
    std::vector<Problem> found;
    if (scenario.script && capture.exit.code == code && scenario.expect.exit_code != code) {
      found.push_back(not_found("the script", code,
                                output_of(capture.terminal, capture.streams.value_or(Streams())),
                                scenario.target_place));
    }
    for (size_t i = 0; i < capture.commands.size(); ++i) {
      const CommandCapture& line = capture.commands[i];
      const ObservedCommand& observed = observation.commands[i];
      const bool ends_run = !scenario.has_target() && i + 1 == capture.commands.size();
      if (line.exit.code != code || observed.exit_checked ||
          (ends_run && scenario.expect.exit_code == code))
        continue;
      found.push_back(not_found(format("`{}`", printable(trim(line.command))), code,
                                output_of(line.terminal, line.streams), observed.place));
    }
    if (std::ssize(found) > shim_calls_with(code, scenario, capture))
      problems.insert(problems.end(), found.begin(), found.end());
  }
  return problems;
}

std::vector<Problem> unexpected_exits(const Scenario& scenario, const Observation& observation) {
  std::vector<Problem> problems;
  if (scenario.expect.baseline) return problems;
  const auto check = [&](const Exit& exit, std::string_view who, const SourceLocation& place) {
    if (exit.reason != ExitReason::kExited || exit.code == 0) return;
    problems.push_back({Status::kFailed,
                        format("{} {}{}", who, exit.signal ? "was " : "", exit_words(exit)),
                        "Without a baseline, exit code 0 is expected unless `expect` names an "
                        "exit_code or a signal.",
                        place});
  };
  const bool end_is_named = scenario.expect.exit_code || scenario.expect.signal;
  if (observation.target && !end_is_named && !observation.target_exit_checked)
    check(observation.exit, "the target", scenario.target_place);
  for (const ObservedProgram& program : observation.programs) {
    const bool ends_run = !observation.target && observation.commands.empty() &&
                          &program == &observation.programs.back();
    if (!program.exit_checked && !(ends_run && end_is_named))
      check(program.exit, "the program " + program.name, program.place);
  }
  for (const ObservedCommand& line : observation.commands) {
    const bool ends_run =
        !scenario.shell.empty() || (!observation.target && &line == &observation.commands.back());
    if (line.exit_checked || (ends_run && end_is_named)) continue;
    const auto number = &line - observation.commands.data() + 1;
    check(line.exit, scenario.shell.empty() ? "the line of `run`" : format("shell line {}", number),
          line.place);
  }
  return problems;
}

}  // namespace retake::capture
