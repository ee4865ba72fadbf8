#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Click& click) {
  RETAKE_TRY(context.await(ReadyCondition::kReader));
  RETAKE_ASSIGN(const Position at, context.locate(click.at));
  RETAKE_ASSIGN(const std::string once, pty::encode_click(at, context.io().modes(), click.button));
  // Programs tell a double click by the time between the two, which load could stretch.
  std::string bytes;
  for (int i = 0; i < click.count; ++i) bytes += once;
  return context.send(bytes);
}

}  // namespace retake::capture
