#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/run_options.h"
#include "cli/command.h"
#include "compare/compare.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

// `retake test --explore` and `--schedule`: the search for an order of threads with another result.

namespace retake::cli {

/// The numbers of the schedules to hold against schedule 0.
struct ScheduleRange {
  std::int64_t first = 1;
  std::int64_t last = 1;
};

std::vector<Flag> explore_flags();
/// Nothing where neither flag is given.
Result<std::optional<ScheduleRange>> read_schedule_range(const Arguments& arguments);

struct Exploration {
  bool cancelled = false;
  std::string skip_reason;
  /// The first schedule whose run failed or differs, and the capture of that run.
  std::optional<std::int64_t> found;
  std::optional<Capture> capture;
  std::vector<Problem> problems;
  std::optional<compare::Comparison> differences;
  std::vector<std::string> notes;
  std::vector<std::string> host_notices;
};

Exploration explore(Scenario scenario, const capture::RunOptions& options, ScheduleRange range);

}  // namespace retake::cli
