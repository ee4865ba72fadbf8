#pragma once

#include <string>

#include "audit/summary.h"

namespace retake::report {

/// SARIF 2.1.0. Viewers need a file for each result, so one that concerns no file of the audited
/// folder is placed at `entry_point`, a path from that folder.
std::string audit_sarif(const audit::Summary& summary, const std::string& entry_point);

}  // namespace retake::report
