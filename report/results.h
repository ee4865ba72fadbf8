#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schemas/problem.h"

// The finished results of `retake test`, which every report is made from. All text in them is
// normalized and free of secrets, but may hold any byte that a target printed.

namespace retake::report {

enum class Outcome {
  kPassed,
  kUpdated,  ///< Passed, and its baseline was written.
  kSkipped,
  kFailed,
  kInvalid,  ///< A wrong scenario or baseline.
  kRefused,
  kInconclusive,
  kNotRun,  ///< The suite stopped first.
};
inline constexpr size_t kOutcomeCount = 8;

/// "passed", "updated", ..., "not_run".
std::string_view name_of(Outcome outcome);
Status status_of(Outcome outcome);
Outcome outcome_of(Status status);

/// "PATH" or "PATH#CASE", which is unique in a suite and selects the scenario on the command line.
std::string scenario_id(const std::string& path, const std::string& case_name);

struct ScenarioResult {
  std::string path;  ///< Of the scenario's file.
  std::string case_name;
  std::string name;  ///< The key `name`, if any.
  std::string description;
  std::vector<std::string> tags;
  std::string baseline_path;

  Outcome outcome = Outcome::kPassed;
  std::int64_t duration_us = 0;
  /// One line: why it was skipped or did not pass. Empty for a pass.
  std::string summary;
  std::vector<Problem> problems;
  std::vector<std::string> notes;
  /// The differences from the baseline, or between repeats, as text without colour.
  std::string diff;
  std::string comparison;  ///< What `retake compare --json` would print, where they differ.
  std::string rerun_command;
  std::string accept_command;  ///< Empty where the run cannot become the baseline.

  /// The text of the baseline and of this run's capture, for read_capture and compare; either may
  /// be empty. They are kept for an HTML or JSON report only, and `actual` then has its frames and
  /// steps. A pass has only `actual`, and only for an HTML report.
  std::string expected;
  std::string actual;
  Ignored ignored;

  std::string id() const { return scenario_id(path, case_name); }
};

struct Shard {
  std::int64_t index = 1;  ///< From 1.
  std::int64_t count = 1;
  std::string suite;  ///< A digest of the selection that was divided.
};

struct SuiteResult {
  /// Reads one of `size()` results, ordered by path and case. They need not all fit in memory.
  std::function<ScenarioResult(size_t)> at;
  std::array<size_t, kOutcomeCount> counts{};  ///< By Outcome.
  std::int64_t started_at = 0;                 ///< Seconds since 1970.
  std::int64_t duration_us = 0;
  bool interrupted = false;
  std::optional<Shard> shard;
  std::vector<std::string> host_notices;
  std::vector<std::string> orphaned_baselines;

  size_t size() const;
  size_t count(Outcome outcome) const { return counts[static_cast<size_t>(outcome)]; }
  void count_in(Outcome outcome) { ++counts[static_cast<size_t>(outcome)]; }
  Status status() const;
};

}  // namespace retake::report
