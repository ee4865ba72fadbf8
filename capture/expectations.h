#pragma once

#include <vector>

#include "capture/plan/run_layout.h"
#include "normalize/normalizer.h"
#include "schemas/capture.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::capture {

/// A Problem for each part of `expect` that does not hold. For `expect.files`, the workspace and
/// the reaper must still exist.
std::vector<Problem> check_expectations(const Scenario& scenario, const Capture& capture,
                                        const RunLayout& layout,
                                        const normalize::Normalizer& normalizer);

}  // namespace retake::capture
