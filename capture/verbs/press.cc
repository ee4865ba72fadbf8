#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {
namespace {

bool sends_a_signal(const Key& key) {
  return key.ctrl && !key.alt && (key.name == "c" || key.name == "z" || key.name == "\\");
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
    RETAKE_TRY(context.send(io.terminal() == nullptr && bytes == "\r" ? "\n" : bytes));
    context.program->habits.signalled = signals;
    context.program->signalled |= signals;
  }
  return {};
}

}  // namespace retake::capture
