#pragma once

#include "process/reaper.h"

namespace retake::process {

/// The whole life of the reaper, in the process that Reaper::start cloned.
[[noreturn]] void run_reaper(const ReaperPlan& plan, int channel);

}  // namespace retake::process
