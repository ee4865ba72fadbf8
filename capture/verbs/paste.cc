#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Paste& paste) {
  const std::string text = context.expand(paste.text);
  if (context.io().terminal() == nullptr) return context.send_lines(text);
  RETAKE_TRY(context.await(ReadyCondition::kReader));
  const pty::Modes modes = context.io().modes();
  RETAKE_ASSIGN(const std::string bytes, pty::encode_paste(text, modes));
  return modes.bracketed_paste ? context.send(bytes) : context.send_lines(bytes);
}

}  // namespace retake::capture
