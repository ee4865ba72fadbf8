#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::StartService& service) {
  RunState& run = context.run;
  return run.host.services().start(service.index, [&](const auto& done, bool need_quiet) {
    return serve_until(run.run_loop, done, need_quiet);
  });
}

}  // namespace retake::capture
