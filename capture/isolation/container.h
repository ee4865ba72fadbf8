#pragma once

#include <string_view>
#include <vector>

#include "capture/run.h"

// A scenario with `sandbox.image` is run by a copy of retake inside a container, so that steps,
// replay and captures work there as they do anywhere.

namespace retake::capture {

/// The only argument of that copy. main passes it on to serve_in_container.
inline constexpr std::string_view kContainerWorkerArgument = "--container-worker";

bool needs_container(const Scenario& scenario);
/// As run_scenario. With no engine or no image it refuses.
RunResult run_in_container(const Scenario& scenario, const RunOptions& options);
/// As check_scenario, for what can be known outside the image.
std::vector<Problem> check_for_container(const Scenario& scenario, const RunOptions& options);

/// Reads one run from standard input and writes its result to standard output. The run is cancelled
/// when standard input ends.
Result<> serve_in_container();
bool is_container_worker();

}  // namespace retake::capture
