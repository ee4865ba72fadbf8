#pragma once

#include <string>
#include <vector>

#include "report/flakiness.h"

namespace retake::report {

/// Finds the presets and patterns under which two forms of a line are the same.
class LineFixes {
 public:
  /// Whether the lines are the same under those found so far, or under more that are then kept.
  bool reconcile(const std::string& a, const std::string& b);
  const std::vector<SuggestedFix>& fixes() const { return fixes_; }

 private:
  std::vector<SuggestedFix> fixes_;
};

}  // namespace retake::report
