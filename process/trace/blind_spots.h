#pragma once

#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Where the tracer is not required, programs keep the ways around it that EscapeGuards would
/// close. This notes a Gap for each one that is taken.
void notice_blind_spots(Tracer& tracer);

}  // namespace retake::process::trace
