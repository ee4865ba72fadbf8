#pragma once

#include <string>

#include "compare/compare.h"

namespace retake::report {

struct DiffTextOptions {
  bool color = false;
  std::string indent;      ///< Put before each line.
  size_t max_lines = 400;  ///< In all. What is left out is counted.
};

/// A unified diff for each difference, then the limitations; empty where there is neither. Captured
/// text in it can act neither on a terminal nor on a CI log.
std::string diff_text(const compare::Comparison& comparison, const DiffTextOptions& options = {});

/// One line without captured text, such as "terminal changed, filesystem added".
std::string diff_summary(const compare::Comparison& comparison);

}  // namespace retake::report
