#pragma once

#include <optional>

#include "cli/mcp/job.h"

namespace retake::cli::mcp {

/// Adds `scenario`, which repeats a run with no client, and `scenario_path`. Where `arguments` have
/// `save`, it also writes the scenario there, and its baseline from new runs, and adds `saved`.
/// `document` is the run's scenario with the steps that were taken, and `capture` what it gave.
void add_replay(Job& job, Json document, const std::optional<Capture>& capture,
                const Json& arguments, Json& result);

/// Refuses a `save` that add_replay would, so that no run is spent on it.
Result<> check_save(const Job& job, const Json& arguments);

}  // namespace retake::cli::mcp
