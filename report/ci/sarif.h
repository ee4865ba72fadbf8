#pragma once

#include <string>

#include "audit/summary.h"

namespace retake::report {

/// SARIF 2.1.0, with paths from the top of the repository. Viewers need a file for each result, so
/// one that concerns none is placed at `entry_point`.
std::string audit_sarif(const audit::Summary& summary, const std::string& entry_point);

}  // namespace retake::report
