#pragma once

#include <vector>

#include "capture/observation.h"
#include "schemas/problem.h"

namespace retake::capture {

/// A Problem for each shell line or script that ended with 126 or 127, by which a shell says that
/// it could not run a command. Those that the scenario expects, or that a shim may have given, are
/// none.
std::vector<Problem> commands_not_found(const Scenario& scenario, const Observation& observation,
                                        const Capture& capture);

/// Without a baseline nothing else would notice a crash, so each line and program that ended by
/// itself must have exited with 0, unless an `expect` says how it ends.
std::vector<Problem> unexpected_exits(const Scenario& scenario, const Observation& observation);

}  // namespace retake::capture
