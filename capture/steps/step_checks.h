#pragma once

#include "capture/steps/step_context.h"

namespace retake::capture {

/// Whether the step's program shows the text, once its screen is ready.
Result<bool> screen_shows(StepContext& context, const std::string& text);
/// Whether the line that has just run printed it, or the program now shows it.
bool line_brought(StepContext& context, const std::string& text);
/// The step's `store` and `expect`: on the line of `run`, or else on the screen that it leaves.
Result<> store_and_expect(StepContext& context);

}  // namespace retake::capture
