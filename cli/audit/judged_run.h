#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/view/view.h"
#include "cli/audit/audit_run.h"

namespace retake::cli {

/// What the runs of one audit share.
struct AuditSetting {
  const AuditRequest& request;
  const capture::RunOptions& options;
  audit::Repository& repository;
  Scenario scenario;
  audit::Survey survey;
  audit::ProjectSecrets project_secrets;
};

/// One run in one view, with all its findings.
struct JudgedRun {
  std::optional<Capture> capture;  ///< Present whenever the target started.
  std::vector<Problem> problems;
  bool cancelled = false;
  audit::Summary summary;  ///< Without a verdict.
  audit::Behaviour behaviour;
  std::string failure;  ///< Why the command counts as failed, or "".
  std::optional<normalize::Normalizer> normalizer;
  std::optional<audit::Patch> patch;
  std::optional<audit::PatchLayer> outputs;
};

/// What to take from a run's files before they are thrown away.
struct KeptFiles {
  bool patch = false;
  bool outputs = false;
};

/// Reads the scenario and looks through the repository. All arguments must outlive the result.
Checked<AuditSetting> prepare_audit(const AuditRequest& request, const capture::RunOptions& options,
                                    audit::Repository& repository);

JudgedRun run_and_judge(const AuditSetting& setting, const audit::View& view, KeptFiles kept);

}  // namespace retake::cli
