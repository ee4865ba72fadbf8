#include "base/os/signals.h"
#include "base/text.h"
#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::RunSetupLine& setup) {
  RunState& run = context.run;
  RETAKE_ASSIGN(std::optional<std::string> input, context.read_input());
  RETAKE_ASSIGN(Program* const line,
                run.host.start(*context.command, {}, {.input = std::move(input)}, run.setup_log));
  serve_until(run.run_loop, [&] { return line->ending.has_value(); });
  const auto& ending = line->ending;
  if (ending && ending->code == 0) {
    settle(run.run_loop, *line);
    return {};
  }
  if (ending && ending->not_started) return fail(*ending->not_started);
  line->io->flush();
  context.detail = trim(line->io->standard_output() + line->io->standard_error());
  const std::string how = !ending        ? run.run_loop.describe_interruption()
                          : ending->code ? format("exit code {}", *ending->code)
                                         : signal_name(*ending->signal);
  return fail(Status::kInconclusive, "setup failed ({}): {}", how, trim(setup.line));
}

}  // namespace retake::capture
