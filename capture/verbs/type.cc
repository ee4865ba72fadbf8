#include "base/text.h"
#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Type& type) {
  const std::string text = context.expand(type.text);
  if (context.io().terminal() == nullptr) return context.send_lines(text);
  // The Enter key sends a return, which a program in raw mode tells from a line feed.
  return context.send_lines(replace_all(replace_all(text, "\r\n", "\r"), "\n", "\r"));
}

}  // namespace retake::capture
