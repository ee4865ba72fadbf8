#pragma once

#include <string>

#include "audit/summary.h"

namespace retake::report {

/// One screen for a reviewer. Captured text in it can act neither on a terminal nor on a CI log.
std::string audit_text(const audit::Summary& summary, bool color);

}  // namespace retake::report
