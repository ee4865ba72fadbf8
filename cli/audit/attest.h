#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "cli/audit/audit_run.h"

namespace retake::cli {

struct Attestation {
  Json statement;
  std::vector<std::string> merge_blockers;
};

/// The result has its `tree`.
Attestation attest(const AuditRequest& request, const AuditResult& result,
                   const capture::RunOptions& options);

/// In a worker, so that the key is in no memory that a run's processes are forked from.
Result<> check_signing_key(const std::string& path);
/// The attestation's file: an envelope, or without `key_path` the bare statement.
Result<std::string> sign_attestation(const Attestation& attestation, const std::string& key_path);

}  // namespace retake::cli
