#include <algorithm>
#include <csignal>

#include "capture/verbs/verbs.h"

namespace retake::capture {
namespace {

Result<Program*> living_shell(RunState& run, Plan::Command command) {
  Program* shell = run.shell.program();
  if (shell != nullptr && !shell->ending && shell->awaits_line) return shell;
  if (shell != nullptr) shell->signal(SIGKILL);  // In a live run, the line before has timed out.
  command.arguments.resize(command.arguments.size() - 2);  // Without `-c LINE`.
  RETAKE_ASSIGN(const Fd control, run.shell.open(run.run_loop.parts().loop));
  RETAKE_ASSIGN(shell, run.start_observed(command, {},
                                          {.settings = run.host.scenario.terminal,
                                           .name = kShellName,
                                           .control = control.get()}));
  run.shell.attach(*shell);
  return shell;
}

/// What background jobs printed since the line before is that line's. Of the tries of a line with
/// `until`, whose number depends on timing, only the last is kept.
size_t begin_command(StepContext& context, Program& shell, const std::string& line) {
  std::vector<ObservedCommand>& commands = context.run.observation.commands;
  shell.io->flush();
  ObservedOutput unclaimed;
  ObservedOutput& before = shell.command ? commands[*shell.command].output : unclaimed;
  shell.io->move_output_to(before.out, before.err);
  ObservedCommand command{line, context.step.place};
  if (context.step.expect)
    command.exit_checked = context.step.expect->exit_code || context.step.expect->signal;
  if (context.step.until && context.times_taken > 0) {
    command.files_before = std::move(commands.back().files_before);
    commands.pop_back();
    for (Program& other : context.run.run_loop.programs()) {
      if (other.command == commands.size()) other.command.reset();
    }
  } else {
    command.files_before = context.run.host.snapshot_files();
  }
  shell.command = commands.size();
  commands.push_back(std::move(command));
  return *shell.command;
}

bool any_program_runs(RunLoop& run_loop) {
  return std::any_of(
      run_loop.programs().begin(), run_loop.programs().end(),
      [](const Program& program) { return !program.name.empty() && !program.ending; });
}

}  // namespace

Result<> perform(StepContext& context, const verb::Run& action) {
  RunState& run = context.run;
  // The policy has seen the line as it was written, and a stored value may add to it.
  Plan::Command command = *context.command;
  const std::string line = command.arguments.back() = context.expand(action.line);
  RETAKE_TRY(run.host.sandbox().approve(command));
  RETAKE_TRY(context.await_idle_programs());
  context.begin_acting();
  RETAKE_ASSIGN(std::optional<std::string> input, context.read_input());
  RETAKE_ASSIGN(Program* const shell, living_shell(run, std::move(command)));
  run.shown = shell;
  const size_t index = begin_command(context, *shell, action.line);
  if (input) RETAKE_TRY(shell->io->replace_input(run.run_loop.parts().loop, std::move(*input)));
  run.shell.send_line(line, input.has_value());

  const auto time_left = context.time_left();
  const Alarm limit =
      time_left ? run.run_loop.parts().real_clock.after(*time_left * kMillisecond, [] {}) : Alarm();
  serve_until(run.run_loop, [&] { return run.shell.exit() || (time_left && !limit.pending()); });
  if (!run.shell.exit()) return context.out_of_time();
  if (shell->ending && shell->ending->not_started) return fail(*shell->ending->not_started);
  run.observation.commands[index].exit = *run.shell.exit();
  settle(run.run_loop, *shell);
  // What the other programs do in answer to the line is among its effects.
  run.note_input();
  if (any_program_runs(run.run_loop)) RETAKE_TRY(context.await_run(ReadyCondition::kQuiet, true));
  shell->io->flush();
  run.observation.commands[index].files_after = run.host.snapshot_files();
  return {};
}

}  // namespace retake::capture
