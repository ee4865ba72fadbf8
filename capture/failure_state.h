#pragma once

#include "capture/programs/run_loop.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// Adds the program's screen, and what each process waits for.
void add_screen_and_processes(RunLoop& run_loop, Program& program, FailureState& failure);
/// The normalized Problem that shows it.
Problem explain(const FailureState& failure, const normalize::Normalizer& normalizer);

}  // namespace retake::capture
