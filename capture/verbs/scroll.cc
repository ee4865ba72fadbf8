#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Scroll& scroll) {
  // One notch at a time, as programs merge those that arrive together.
  for (std::int64_t left = std::abs(scroll.notches); left > 0; --left) {
    RETAKE_TRY(context.await(ReadyCondition::kReader));
    const pty::Emulator& view = context.io().views().front();
    const Position at =
        context.program->pointer.value_or(Position{view.size().columns / 2, view.size().rows / 2});
    RETAKE_ASSIGN(const auto bytes,
                  pty::encode_scroll(scroll.notches > 0 ? 1 : -1, at, view.modes()));
    RETAKE_TRY(context.send(bytes, left > 1 ? context.run.between_keys() : Horizon::Cause::kInput));
  }
  return {};
}

}  // namespace retake::capture
