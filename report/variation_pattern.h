#pragma once

#include <string>
#include <vector>

#include "report/variation.h"

namespace retake::report {

/// Finds the presets and patterns under which two forms of a line are the same.
class LineRemedies {
 public:
  /// Whether the lines are the same under those found so far, or under more that are then kept.
  bool reconcile(const std::string& a, const std::string& b);
  const std::vector<Remedy>& remedies() const { return remedies_; }

 private:
  std::vector<Remedy> remedies_;
};

}  // namespace retake::report
