#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "sandbox/seccomp_filter.h"
#include "schemas/scenario.h"

namespace retake::sandbox {

struct FilterNeeds {
  std::optional<SandboxSettings::Seccomp> profile;  ///< None where the sandbox is off.
  /// Processes that the run must not signal, where no pid namespace keeps them out of reach.
  std::vector<pid_t> shielded;
  bool traced = false;
  std::vector<SyscallRule> tracer_rules;
  /// No process can leave the tracer, so it may be the one to carry out refusals.
  bool tracer_is_required = false;
  bool operator==(const FilterNeeds&) const = default;
};

/// The run's one filter. Under a required tracer a refusal becomes a stop, so that the attempt is
/// seen.
SeccompFilter compose_filter(const FilterNeeds& needs);
std::string_view name_of(SandboxSettings::Seccomp profile);

}  // namespace retake::sandbox
