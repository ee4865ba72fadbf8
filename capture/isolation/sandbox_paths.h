#pragma once

#include <string>
#include <vector>

#include "capture/plan/plan.h"
#include "sandbox/files/file_rules.h"
#include "sandbox/policy/decision.h"

// Puts a run's commands and paths in the sandbox's terms.

namespace retake::capture {

struct RunDescription {
  const Scenario& scenario;
  const RunOptions& options;
  const Plan& plan;
};

/// Fails for a path under `sandbox` that cannot be honoured.
Result<sandbox::PolicyRequest> make_request(const RunDescription& run);

/// Without the run's own root and what the other parts of the run need.
sandbox::FileRules make_view(const RunDescription& run, const sandbox::PolicyRequest& request);
/// Shows `path` and the links that lead to it, unless it is hidden.
void show_in_view(const std::string& path, sandbox::FileRules& view);

sandbox::Command command_to_judge(const Scenario& scenario, const Plan::Command& command);

}  // namespace retake::capture
