#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Hover& hover) {
  RETAKE_TRY(context.await(ReadyCondition::kReader));
  RETAKE_ASSIGN(const Position at, context.locate(hover.at));
  RETAKE_ASSIGN(const std::string bytes, pty::encode_hover(at, context.io().modes()));
  return context.send(bytes);
}

}  // namespace retake::capture
