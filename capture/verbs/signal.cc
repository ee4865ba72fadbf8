#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Signal& signal) {
  RETAKE_TRY(context.await(context.run.need_for_quiet()));
  context.program->signal(signal.number);
  context.program->signalled = context.program->habits.signalled = true;
  context.run.note_input();
  return {};
}

}  // namespace retake::capture
