#pragma once

#include <string>

#include "capture/plan/plan.h"
#include "capture/plan/run_layout.h"

// Turns a run's empty root into what the scenario describes.

namespace retake::capture {

/// The folders, the values that they give, and the environment with its `{{...}}` still as written.
RunLayout bare_layout(const Scenario& scenario, const Plan& plan, const fsdiff::RunPaths& host,
                      const fsdiff::RunPaths& seen, const std::string& run_id);
/// Fills in the values of the scenario's own variables, which may name each other.
void fill_scenario_environment(const Scenario& scenario, const Plan& plan, RunLayout& layout);
/// Writes the links, the script and `files`.
Result<> populate_root(const Scenario& scenario, const RunLayout& layout);
/// The bytes of `stdin`.
Result<std::string> read_input(const Scenario& scenario, const InputSource& input,
                               const RunLayout& layout);

}  // namespace retake::capture
