#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Send& send) {
  const std::string bytes = context.expand(send.bytes);
  for (std::string_view left = bytes; !left.empty();) {
    // Each line waits for the answer to the one before, or its echo would race that answer.
    if (left.size() < bytes.size() && !context.await_time()) break;
    const std::string_view line =
        left.substr(0, std::min(left.size() - 1, left.find_first_of("\r\n")) + 1);
    RETAKE_TRY(context.send(line));
    left.remove_prefix(line.size());
  }
  return {};
}

}  // namespace retake::capture
