#pragma once

#include "capture/observation.h"
#include "capture/steps/run_loop.h"
#include "normalize/normalizer.h"
#include "schemas/problem.h"

namespace retake::capture {

/// Notes the screen and what each process is doing, while they are still alive.
FailureState observe_failure_state(RunLoop& run_loop, std::string summary, SourceLocation place);
/// Tells a person of it: the screen, the nearest text, and what each process waited for.
Problem explain(const FailureState& failure_state, const normalize::Normalizer& normalizer);

}  // namespace retake::capture
