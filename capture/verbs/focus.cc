#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Focus& focus) {
  RETAKE_TRY(context.await(ReadyCondition::kReader));
  RETAKE_ASSIGN(const std::string bytes, pty::encode_focus(focus.focused, context.io().modes()));
  return context.send(bytes);
}

}  // namespace retake::capture
