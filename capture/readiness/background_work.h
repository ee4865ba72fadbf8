#pragma once

#include <set>
#include <string>
#include <vector>

#include "capture/observation.h"
#include "process/wait_summary.h"

namespace retake::capture {

/// The roots of the jobs that are hard at work beside a program that waits for input, and that
/// hold no process which does. `tree` has its calls.
std::vector<pid_t> background_jobs(const process::TreeScan& tree, const process::InputFile& input);

/// Takes `paths`, as the run sees them, out of every snapshot. A folder stays where it holds more.
void leave_out_files(const std::set<std::string>& paths, Observation& observation);

}  // namespace retake::capture
