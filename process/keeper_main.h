#pragma once

#include "process/keeper.h"

namespace retake::process {

/// The whole life of the keeper, in the process that Keeper::start cloned.
[[noreturn]] void run_keeper(const KeeperPlan& plan, int channel);

}  // namespace retake::process
