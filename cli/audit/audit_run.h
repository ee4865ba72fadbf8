#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/attestation/tree_digest.h"
#include "audit/change/patch.h"
#include "audit/summary.h"
#include "capture/run_options.h"
#include "schemas/capture.h"
#include "schemas/problem.h"

namespace retake::cli {

struct AuditRequest {
  std::string folder;                ///< The audited folder, absolute.
  std::vector<std::string> command;  ///< Either this,
  std::string scenario_path;         ///< or this.
  std::vector<std::string> allow_change;
  std::optional<Finding::Severity> fail_on = Finding::Severity::kMedium;  ///< Absent: never.
  std::optional<std::int64_t> timeout_ms;
  std::vector<std::string> hide;  ///< Absolute paths that the program may not read.
  std::string against;            ///< A revision to run as well, or empty.
  std::string base;  ///< Without `against`: a revision for the diff and the exceptions.
  bool wants_tree = false;
  bool wants_patch = false;
  std::vector<std::string> outputs;  ///< Absolute paths that the digests leave out.
};

struct AuditResult {
  std::optional<Capture> capture;  ///< With its findings. Present whenever the target started.
  std::optional<Capture> base_capture;
  std::vector<Problem> problems;
  audit::Summary summary;
  std::optional<audit::TreeFacts> tree;  ///< From before the run.
  std::optional<audit::Patch> patch;
};

/// Audits in the calling process, which must be fit for capture::run_scenario.
AuditResult run_audit(const AuditRequest& request, const capture::RunOptions& options);

}  // namespace retake::cli
