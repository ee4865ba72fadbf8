#pragma once

#include "capture/observation.h"
#include "capture/plan/surroundings.h"
#include "capture/steps/session.h"

namespace retake::capture {

/// Delivers the scenario's timed events, until they or the target end. One that cannot be delivered
/// whole becomes the observation's impasse.
void play_events(Session& session, const Surroundings& surroundings, const OutputLog& log,
                 Observation& observation);

}  // namespace retake::capture
