#pragma once

#include <set>
#include <string>
#include <vector>

#include "capture/run_options.h"
#include "cli/suite/explore.h"
#include "cli/suite/selection.h"
#include "cli/suite/test_answer.h"

namespace retake::cli {

struct TestOptions {
  capture::RunOptions run;
  bool update = false;
  std::int64_t repeat = 1;
  std::optional<ScheduleRange> schedules;  ///< To try, in place of the baseline.
  bool pause = false;
  bool color = false;
  bool captures_of_failures = false;
  bool captures_of_passes = false;
  /// The words that a rerun needs to do the same.
  std::vector<std::string> rerun_flags;
  /// The names of --program for which only a run can tell whether they are used.
  std::set<std::string> watched_programs;
};

/// Runs one scenario, judges it, and writes its baseline or its record in `.retake/`.
TestAnswer try_scenario(const SuiteEntry& entry, EntryLoader& loader, const TestOptions& options);
/// The answer for a scenario whose worker gave none.
TestAnswer lost_test(const SuiteEntry& entry, const Error& error, const TestOptions& options);

}  // namespace retake::cli
