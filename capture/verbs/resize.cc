#include <csignal>

#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Resize& resize) {
  // Programs put off redrawing after a resize in case another follows; tmux does for 250 ms.
  constexpr Nanos kLongestResizeDelay = 300 * kMillisecond;
  RETAKE_TRY(context.await(context.run.need_for_quiet()));
  RETAKE_TRY(context.io().resize(resize.size));
  if (context.io().terminal() == nullptr) context.program->signal(SIGWINCH);
  context.program->habits.answer_horizon = kLongestResizeDelay;
  context.run.note_input();
  return {};
}

}  // namespace retake::capture
