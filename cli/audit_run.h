#pragma once

#include <optional>
#include <string>
#include <vector>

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
};

struct AuditResult {
  std::optional<Capture> capture;  ///< With its findings. Present whenever the target started.
  std::vector<Problem> problems;
  audit::Summary summary;
};

/// Audits in the calling process, which must be fit for capture::run_scenario.
AuditResult run_audit(const AuditRequest& request, capture::RunOptions options);

}  // namespace retake::cli
