#pragma once

#include <set>
#include <string>
#include <vector>

#include "audit/file_evidence.h"
#include "audit/repository.h"
#include "schemas/capture.h"

namespace retake::audit {

/// What the operator allowed, and what the audit knows beside the capture.
struct FindingContext {
  std::vector<std::string> allow_change;  ///< Globs.
  std::vector<std::string> allow_write;   ///< Absolute paths.
  std::vector<std::string> policy_paths;  ///< In the spelling of short_path.
  std::set<std::string> secrets;          ///< Names, the decoy's among them.
  bool has_services = false;              ///< Their listening is not recorded.
  FileEvidence file_evidence;
};

/// The gravest first. The capture has its evidence.
std::vector<Finding> find_findings(const Capture& capture, const FindingContext& context,
                                   Repository& repository);

/// Each name and address outside the run that it asked for, scripted or not.
std::vector<std::string> hosts_asked_for(const Capture& capture);

}  // namespace retake::audit
