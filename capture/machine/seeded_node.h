#pragma once

#include "capture/plan/run_layout.h"

namespace retake::capture {

/// Gives node a `Math.random` that depends on the seed alone, through NODE_OPTIONS.
Result<> seed_node(RunLayout& layout);

}  // namespace retake::capture
