#pragma once

#include <string>

#include "capture/plan/launch.h"
#include "capture/plan/surroundings.h"

// Turns a run's empty root into what the scenario describes.

namespace retake::capture {

/// The folders, the values that they give, and the environment with its `{{...}}` still as written.
Surroundings bare_surroundings(const Scenario& scenario, const Launch& launch,
                               const fsdiff::RunPaths& host, const fsdiff::RunPaths& seen,
                               const std::string& run_id);
/// Fills in the values of the scenario's own variables, which may name each other.
void fill_scenario_environment(const Scenario& scenario, const Launch& launch,
                               Surroundings& surroundings);
/// Writes the links, the script and `files`.
Result<> populate_root(const Scenario& scenario, const Surroundings& surroundings);
/// The bytes of `stdin`.
Result<std::string> read_input(const Scenario& scenario, const InputSource& input,
                               const Surroundings& surroundings);

}  // namespace retake::capture
