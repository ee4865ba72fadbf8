#pragma once

#include <string>

#include "audit/summary.h"

namespace retake::report {

/// A short comment for a pull request. Captured text is in code spans, where it can neither link,
/// mention anyone nor load an image.
std::string audit_markdown(const audit::Summary& summary);

}  // namespace retake::report
