#pragma once

#include <optional>

#include "capture/steps/step_context.h"

namespace retake::capture {

/// Takes steps: each with its `if`, its repeats, its `store` and its `expect`.
class StepRunner {
 public:
  explicit StepRunner(RunState& run) : run_(run) {}

  /// Nothing where the step succeeded. What it says is not normalized.
  std::optional<FailureState> take(const Plan::PlannedStep& planned);
  /// The target ended before an event's time, so it and those after it were not sent.
  bool events_missed() const { return events_missed_; }

 private:
  Result<> take_with_keys(StepContext& context);
  FailureState failure_of(StepContext& context, const Error& error) const;

  RunState& run_;
  size_t steps_taken_ = 0;
  bool events_missed_ = false;
};

/// For the evidence and the frames: a started program's name, kShellName, or empty for the target.
std::string evidence_name(const Program* program);

}  // namespace retake::capture
