#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::CloseStdin& /*verb*/) {
  RETAKE_TRY(context.await(ReadyCondition::kReader));
  context.io().close_input();
  context.run.note_input();
  return {};
}

}  // namespace retake::capture
