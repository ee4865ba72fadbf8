#pragma once

#include <memory>
#include <vector>

#include "capture/run_options.h"
#include "cli/command.h"

// The flags of the commands that start a target.

namespace retake::cli {

/// --policy, --sandbox, --allow-host-network, --pass-env and --allow-write. It also makes the
/// command run in a worker.
void add_target_flags(Command& command);
/// --executable and --program.
void add_program_flags(Command& command);
/// --record-network, --resolve and --upstream-ca.
void add_recording_flags(Command& command);

struct TargetOptions {
  capture::RunOptions run;
  /// Owns what `run.policies` points at.
  std::shared_ptr<const std::vector<Policy>> policies;
};

/// Reads whichever of the flags above were given, and loads every policy that applies.
Result<TargetOptions> read_target_flags(const Arguments& arguments);

}  // namespace retake::cli
