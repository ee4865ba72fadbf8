#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "report/results.h"
#include "schemas/capture.h"
#include "schemas/problem.h"

// The structured results of the tools. Each has a `status`, and `problems` where there are any.

namespace retake::cli::mcp {

inline constexpr size_t kMaxResultBytes = size_t{48} << 10;

Json result_with_status(Status status);
Json result_of(const std::vector<Problem>& problems);
Json result_of(const Error& error);
Json result_of_test(const report::ScenarioResult& test);

/// Adds the capture without its evidence, and `capture_path`, where the whole of it is saved.
void add_capture(Json& result, Capture capture, const std::string& path);

/// At most kMaxResultBytes as JSON. Where long lists and texts had to lose their middles, it has
/// `abridged: true`.
Json bounded(Json result);

/// What the operator should hear of a result: {event: refusal | violation, reasons}, or null.
Json alert_for(const Json& result);

}  // namespace retake::cli::mcp
