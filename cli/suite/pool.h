#pragma once

#include <functional>
#include <vector>

#include "cli/suite/scenario_test.h"

namespace retake::cli {

struct PoolListener {
  std::function<void(size_t index)> on_start;
  /// False stops the suite: running scenarios are cancelled, and get no answer.
  std::function<bool(size_t index, TestAnswer answer)> on_answer;
};

/// Tries each entry in a worker, `jobs` at a time and as nearly in order as their real
/// folders allow. Says whether SIGINT, SIGTERM or SIGHUP stopped it.
Result<bool> run_in_workers(const std::vector<SuiteEntry>& entries, EntryLoader& loader,
                            const TestOptions& options, size_t jobs, const PoolListener& listener);

}  // namespace retake::cli
