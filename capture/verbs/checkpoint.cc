#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Checkpoint& checkpoint) {
  RETAKE_TRY(context.await_screen());
  context.run.observation.checkpoints.push_back(
      {checkpoint.name, context.run.host.snapshot_files()});
  return {};
}

}  // namespace retake::capture
