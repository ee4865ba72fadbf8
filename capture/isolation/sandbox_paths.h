#pragma once

#include <string>
#include <vector>

#include "capture/plan/launch.h"
#include "sandbox/files/view.h"
#include "sandbox/policy/decision.h"

// Puts a run's commands and paths in the sandbox's terms.

namespace retake::capture {

struct RunDescription {
  const Scenario& scenario;
  const RunOptions& options;
  const Launch& launch;
};

/// Fails for a path under `sandbox` that cannot be honoured.
Result<sandbox::Request> make_request(const RunDescription& run);

/// Without the run's own root and what the other parts of the run need.
sandbox::View make_view(const RunDescription& run, const sandbox::Request& request);
/// Shows `path` and the links that lead to it, unless it is hidden.
void show_in_view(const std::string& path, sandbox::View& view);

}  // namespace retake::capture
