#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::BeginCapture& /*verb*/) {
  RunState& run = context.run;
  RunHost& host = run.host;
  if (!host.scenario.setup.empty() || !host.scenario.services.empty()) {
    run.run_loop.call_the_living_helpers();
    host.network->forget_events();
  }
  run.observation.files_before = host.snapshot_files();
  if (host.options.evidence) host.hash_executable();
  run.cpu_of_setup = host.reaper->usage().cpu_us * kMicrosecond;
  run.capture_began = monotonic_now();
  run.log.start();
  run.run_loop.start_deadlines(&run.log);
  return {};
}

}  // namespace retake::capture
