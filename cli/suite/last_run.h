#pragma once

#include <string>
#include <vector>

#include "report/results.h"

// `.retake/` in the current folder holds, for each scenario whose last run did not pass, a record
// and that run's capture. Each has files of its own, so several retakes can share the folder.

namespace retake::cli {

inline constexpr const char* kLastRunFolder = ".retake";

struct LastFailure {
  std::string path;
  std::string case_name;
  /// Digests of the capture, where it may become the baseline, and of what it was judged with.
  std::string capture_sha256;
  std::string scenario_sha256;
  std::string baseline_sha256;
  std::vector<std::string> flags;  ///< TestOptions::rerun_flags

  std::string id() const { return report::scenario_id(path, case_name); }
};

Result<> make_last_run_folder();
/// `capture` is its text, or empty.
Result<> remember_failure(const LastFailure& failure, std::string_view capture);
void forget_failure(const std::string& path, const std::string& case_name);
bool failed_last_time(const std::string& path, const std::string& case_name);
/// In the order of their ids. The records of scenario files that are gone are dropped.
std::vector<LastFailure> last_failures();
std::string last_capture_path(const std::string& id);

}  // namespace retake::cli
