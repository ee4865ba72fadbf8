#pragma once

#include "capture/executor.h"
#include "normalize/normalizer.h"
#include "schemas/capture.h"

namespace retake::capture {

/// The one way from an Observation to a Capture: the parts that a baseline holds. The lines of
/// each transcript and stream are still joined, as one item.
Capture normalize_observation(Observation& observation, const Scenario& scenario,
                              const normalize::Normalizer& normalizer);
/// What varies from run to run. Only with RunOptions::evidence does it include what costs time.
Evidence gather_evidence(RunHost& host, Executor& executor,
                         const normalize::Normalizer& normalizer);

}  // namespace retake::capture
