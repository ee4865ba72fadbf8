#pragma once

#include <optional>

#include "capture/isolation/sandbox_paths.h"
#include "sandbox/files/baseline_guard.h"
#include "sandbox/policy/audit_log.h"

// What a run on the host and a run in a container have in common, before and after.

namespace retake::capture {

/// A run that the policies allow.
struct Approval {
  sandbox::PolicyRequest request;
  sandbox::Decision decision;
  sandbox::AuditLog log;

  /// Records a refusal that came later, and returns it.
  Error log_refusal(Error error) const;
};

/// It has no side effect but the audit log's record, which `only_checking` leaves out.
Result<Approval> judge_run(const RunDescription& run, bool only_checking);
/// A writable path that is missing becomes a folder.
Result<> make_writable_paths(const sandbox::PolicyRequest& request);

/// Nothing where the run cannot write to its baseline's folder.
std::optional<sandbox::BaselineGuard> guard_baseline(const Scenario& scenario,
                                                     const sandbox::FileRules& view);
/// A problem where there was something to put back.
std::optional<Problem> restore_baseline(const std::optional<sandbox::BaselineGuard>& guard);

}  // namespace retake::capture
