#pragma once

#include "capture/observation.h"
#include "capture/plan/run_layout.h"
#include "capture/steps/run_loop.h"

namespace retake::capture {

/// Delivers the scenario's timed events, until they or the target end. One that cannot be delivered
/// whole becomes the observation's impasse.
void play_events(RunLoop& run_loop, const RunLayout& layout, const OutputLog& log,
                 Observation& observation);

}  // namespace retake::capture
