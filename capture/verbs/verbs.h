#pragma once

#include "capture/steps/step_context.h"

namespace retake::capture {

// What each verb does, one to a file. A type of `Action` that is missing here does not compile.

inline Result<> perform(StepContext& /*context*/, const verb::Look& /*verb*/) { return {}; }
Result<> perform(StepContext& context, const verb::Type& type);
Result<> perform(StepContext& context, const verb::Paste& paste);
Result<> perform(StepContext& context, const verb::Press& press);
Result<> perform(StepContext& context, const verb::Click& click);
Result<> perform(StepContext& context, const verb::Drag& drag);
Result<> perform(StepContext& context, const verb::Hover& hover);
Result<> perform(StepContext& context, const verb::Scroll& scroll);
Result<> perform(StepContext& context, const verb::Focus& focus);
Result<> perform(StepContext& context, const verb::Wait& wait);
Result<> perform(StepContext& context, const verb::Snapshot& snapshot);
Result<> perform(StepContext& context, const verb::Checkpoint& checkpoint);
Result<> perform(StepContext& context, const verb::Resize& resize);
Result<> perform(StepContext& context, const verb::Signal& signal);
Result<> perform(StepContext& context, const verb::CloseStdin& verb);
Result<> perform(StepContext& context, const verb::Advance& advance);
Result<> perform(StepContext& context, const verb::Release& release);
Result<> perform(StepContext& context, const verb::Run& action);
Result<> perform(StepContext& context, const verb::Start& start);
Result<> perform(StepContext& context, const verb::Send& send);
Result<> perform(StepContext& context, const verb::StartService& service);
Result<> perform(StepContext& context, const verb::RunSetupLine& setup);
Result<> perform(StepContext& context, const verb::BeginCapture& verb);
Result<> perform(StepContext& context, const verb::StartTarget& verb);
Result<> perform(StepContext& context, const verb::RunShellLine& shell);

}  // namespace retake::capture
