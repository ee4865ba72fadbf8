#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Start& start) {
  RunState& run = context.run;
  Plan::Command command = *context.command;
  // First, as the wait keeps screens, and a refused step of a live run must leave none.
  RETAKE_TRY(run.host.sandbox().approve(command));
  RETAKE_TRY(context.await_idle_programs());
  command.environment["TERM"] = start.terminal.term;
  Program program{.name = start.name};
  if (start.stdio == Stdio::kTerminal) {
    RETAKE_ASSIGN(pty::Pty terminal, run.host.open_terminal(start.terminal.size));
    program.own_terminal = std::make_unique<pty::Pty>(std::move(terminal));
  }
  ProgramIo::Setup io{.terminal = program.own_terminal.get(),
                      .settings = start.terminal,
                      .interactive = true,
                      .name = start.name};
  run.log.note_resize(start.name, start.terminal.size);
  RETAKE_ASSIGN(context.program, run.start_observed(command, std::move(program), std::move(io)));
  return {};
}

}  // namespace retake::capture
