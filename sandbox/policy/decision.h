#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/policy/command_rules.h"
#include "schemas/policy.h"
#include "schemas/scenario.h"

namespace retake::sandbox {

/// What a run asks for beyond what its Scenario says as it stands. Paths are real.
struct PolicyRequest {
  std::vector<Command> commands;
  std::set<std::string> variables;  ///< The names that the scenario and the flags add.
  std::string working_directory;    ///< Empty for a fresh workspace.
  std::set<std::string> roots;
  std::set<std::string> written;  ///< `sandbox.write` and --allow-write.
  std::set<std::string> read;     ///< `sandbox.read`, and the files that retake reads for the run.
  std::set<std::string> copied;   ///< Those of `read` that `files` copies.

  std::optional<SandboxMode> mode_flag;
  bool host_network_flag = false;
  bool records_network = false;
  bool audit = false;
};

/// What a run that is allowed gets.
struct Decision {
  SandboxMode mode = SandboxMode::kPreferred;
  Resources resources;
  std::int64_t timeout_ms = 0;
  std::int64_t longest_ms = 0;  ///< In real time, with the grace for load.
  std::vector<std::string> notices;
};

/// It reads files and changes none. Each policy can only tighten the result.
Result<Decision> decide(const std::vector<const Policy*>& policies, const Scenario& scenario,
                        const PolicyRequest& request);

}  // namespace retake::sandbox
