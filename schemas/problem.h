#pragma once

#include <string>

#include "base/error.h"
#include "schemas/settings.h"

namespace retake {

/// Something that keeps a scenario from passing, other than a difference from its baseline.
struct Problem {
  Status status = Status::kFailed;
  std::string summary;  ///< One line.
  std::string detail;  ///< More lines, or none. It can hold captured text, so escape it to show it.
  Place place;         ///< `file` is empty where there is no place to point at.
};

}  // namespace retake
