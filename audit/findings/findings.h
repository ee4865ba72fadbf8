#pragma once

#include <string>
#include <vector>

#include "audit/file_evidence.h"
#include "audit/findings/finding.h"

namespace retake::audit {

/// The gravest first. The capture has its evidence.
std::vector<AuditFinding> find_findings(const Capture& capture, const RunContext& run,
                                        const FileEvidence& files);

/// Each name and address outside the run that it asked for, scripted or not.
std::vector<std::string> hosts_asked_for(const Capture& capture);

}  // namespace retake::audit
