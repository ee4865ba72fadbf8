#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::StartTarget& /*verb*/) {
  RunHost& host = context.run.host;
  const Scenario& scenario = host.scenario;
  ProgramIo::Setup io{host.terminal(), scenario.terminal};
  io.interactive = scenario.steps || !scenario.events.empty() || host.options.driver != nullptr;
  RETAKE_ASSIGN(io.input, context.read_input());
  RETAKE_TRY(context.run.start_observed(*context.command, {.name = kMainProgram}, std::move(io)));
  return {};
}

}  // namespace retake::capture
