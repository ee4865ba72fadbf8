#pragma once

#include "base/error.h"
#include "capture/run_options.h"

namespace retake::cli::mcp {

/// Serves standard input and output until the client goes or a signal comes, then ends its runs.
/// `key_path` signs attestations, unless it is empty.
Result<> serve_stdio(const capture::RunOptions& options, const std::string& key_path);

}  // namespace retake::cli::mcp
