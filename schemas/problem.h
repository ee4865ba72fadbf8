#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "schemas/common.h"

namespace retake {

/// Something that keeps a scenario from passing, other than a difference from its baseline.
struct Problem {
  Status status = Status::kFailed;
  std::string summary;  ///< One line.
  std::string detail;  ///< More lines, or none. It can hold captured text, so escape it to show it.
  SourceLocation place;  ///< `file` is empty where there is no place to point at.
};

/// A value, or everything that is wrong with the input that it was to be read from.
template <typename T>
using Checked = tl::expected<T, std::vector<Problem>>;

/// "PLACE: SUMMARY" and the detail under it for each problem, safe to print, with no last newline.
Error to_error(const std::vector<Problem>& problems);
/// With the message's first line as the summary.
Problem to_problem(const Error& error);

}  // namespace retake
