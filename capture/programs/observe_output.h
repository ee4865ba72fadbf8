#pragma once

#include "capture/run_host.h"

namespace retake::capture {

/// Closes the program's streams, and adds what it drew or wrote to `output`. A program that was
/// `stopped` has its screen kept as it stands.
void observe_output(Program& program, bool stopped, const RunHost& host, const OutputLog& log,
                    ObservedOutput& output);

}  // namespace retake::capture
