#pragma once

#include <string>
#include <vector>

#include "audit/summary.h"

namespace retake::report {

/// One screen for a reviewer. Captured text in it can act neither on a terminal nor on a CI log.
std::string audit_text(const audit::Summary& summary, bool color);

// What the text and the Markdown say alike. The items are not yet safe to show.
struct ComparisonLine {
  std::string label;
  std::vector<std::string> items;
};
std::vector<ComparisonLine> comparison_lines(const audit::Comparison& against);
std::vector<std::string> accepted_items(const audit::Summary& summary);

}  // namespace retake::report
