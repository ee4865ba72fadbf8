#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {
namespace {

bool sends_a_signal(const Key& key) {
  return key.ctrl && !key.alt && (key.name == "c" || key.name == "z" || key.name == "\\");
}

/// Within a step, a person pauses only before and after Enter.
bool is_followed_at_once(const StepContext& context, const verb::Press& press, const Key& key) {
  const bool is_last = &key == &press.keys.back();
  if (is_last && (context.step.until || context.times_taken + 1 >= context.step.times))
    return false;
  const Key& next = is_last ? press.keys.front() : *(&key + 1);
  return key.name != "Enter" && next.name != "Enter";
}

}  // namespace

Result<> perform(StepContext& context, const verb::Press& press) {
  ProgramIo& io = context.io();
  for (const Key& key : press.keys) {
    const bool signals = io.terminal() != nullptr && sends_a_signal(key);
    ReadyCondition need = ReadyCondition::kReader;
    if (signals) {
      need = context.run.after == RunState::After::kInput ? ReadyCondition::kInterrupt
                                                          : context.run.need_for_quiet();
    }
    RETAKE_TRY(context.await(need));
    RETAKE_ASSIGN(const std::string bytes, pty::encode_key(key, io.modes()));
    const bool hurries = is_followed_at_once(context, press, key);
    RETAKE_TRY(context.send(io.terminal() == nullptr && bytes == "\r" ? "\n" : bytes,
                            hurries ? context.run.between_keys() : Horizon::Cause::kInput));
    context.program->habits.signalled = signals;
    context.program->signalled |= signals;
  }
  return {};
}

}  // namespace retake::capture
