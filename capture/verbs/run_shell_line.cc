#include "capture/programs/observe_output.h"
#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::RunShellLine& shell) {
  RunState& run = context.run;
  RunHost& host = run.host;
  std::vector<ObservedCommand>& commands = run.observation.commands;
  if (!commands.empty()) commands.back().files_after = host.snapshot_files();
  ProgramIo::Setup io{host.terminal(), host.scenario.terminal};
  RETAKE_ASSIGN(io.input, context.read_input());
  RETAKE_ASSIGN(Program* const line, run.start_observed(*context.command, {}, std::move(io)));
  serve_until(run.run_loop, [&] { return line->ending.has_value(); });
  if (line->ending && line->ending->not_started) return {};
  if (line->ending && !run.run_loop.interrupted()) settle(run.run_loop, *line);
  run.check_limits(line->exit().signal);

  ObservedCommand command{shell.line, context.step.place,
                          line->exit().code == host.scenario.expect.exit_code, line->exit()};
  command.files_before =
      commands.empty() ? run.observation.files_before : *commands.back().files_after;
  // The next line gets the terminal. Pipes stay open for what this one has left running.
  if (host.terminal() != nullptr) {
    observe_output(*line, false, host, run.log, command.output);
  } else {
    line->command = commands.size();
  }
  commands.push_back(std::move(command));
  return {};
}

}  // namespace retake::capture
