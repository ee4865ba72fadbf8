#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Release& release) {
  RETAKE_TRY(context.await_run(context.run.need_for_quiet()));
  context.run.host.network().release(release.hold);
  context.run.note_input();
  return {};
}

}  // namespace retake::capture
