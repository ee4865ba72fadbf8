#include "base/text.h"
#include "capture/verbs/verbs.h"
#include "pty/typed_keys.h"

namespace retake::capture {
namespace {

/// Sends one key at a time to a program that reads keys, and else all that is left of the line.
Result<> type_line(StepContext& context, std::string_view line) {
  RETAKE_TRY(context.await(ReadyCondition::kReader));
  while (true) {
    const bool reads_keys = !context.io().terminal()->line_state().canonical;
    const std::string_view key = reads_keys ? pty::first_typed_key(line) : line;
    line.remove_prefix(key.size());
    // A person looks at what the keys have brought before pressing Enter.
    const bool pauses = line.empty() || (line == "\r" && !context.run.run_loop.timing.brief);
    RETAKE_TRY(context.send(key, pauses ? Horizon::Cause::kInput : Horizon::Cause::kKey));
    if (line.empty()) return {};
    // A program may act on the first key of a line and never ask for the rest.
    Result<> ready = context.await(ReadyCondition::kInterrupt);
    if (!ready) return context.program->ending ? Result<>() : ready;
  }
}

}  // namespace

Result<> perform(StepContext& context, const verb::Type& type) {
  const std::string text = context.expand(type.text);
  if (context.io().terminal() == nullptr) return context.send_lines(text);
  // The Enter key sends a return, which a program in raw mode tells from a line feed.
  const std::string keys = replace_all(replace_all(text, "\r\n", "\r"), "\n", "\r");
  if (context.run.host.options.capture_version == 1 || !context.step.wait_until_ready)
    return context.send_lines(keys);
  for (std::string_view left = keys; !left.empty();) {
    const std::string_view line = left.substr(0, std::min(left.size() - 1, left.find('\r')) + 1);
    RETAKE_TRY(type_line(context, line));
    left.remove_prefix(line.size());
  }
  return {};
}

}  // namespace retake::capture
