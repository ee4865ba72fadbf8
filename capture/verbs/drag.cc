#include "capture/verbs/verbs.h"
#include "pty/input.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Drag& drag) {
  RETAKE_TRY(context.await(ReadyCondition::kReader));
  RETAKE_ASSIGN(const Position from, context.locate(drag.from));
  RETAKE_ASSIGN(const Position to, context.locate(drag.to));
  RETAKE_ASSIGN(const auto reports, pty::encode_drag(from, to, drag.button, context.io().modes()));
  for (const std::string& report : reports) {
    if (&report != &reports.front()) RETAKE_TRY(context.await(ReadyCondition::kReader));
    RETAKE_TRY(context.send(
        report, &report != &reports.back() ? context.run.between_keys() : Horizon::Cause::kInput));
  }
  return {};
}

}  // namespace retake::capture
