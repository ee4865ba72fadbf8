#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.h"

namespace retake::cli {

struct ScenarioPath {
  std::string path;
  std::set<std::string> cases;  ///< Those named as PATH#CASE; empty for the whole file.
};

/// Paths count from the current folder where they lie under it, so a file has one name however it
/// was reached. Each list is sorted.
struct Discovery {
  std::vector<ScenarioPath> scenarios;
  std::vector<std::string> baselines;  ///< In the folders that were searched.
  /// The searched folders that hold the temporary file of a write, perhaps of a killed one.
  std::set<std::string> littered_folders;
};

/// Searches each operand that is a folder, or the current folder where there are none. Hidden
/// names, node_modules and links to folders are passed over.
Result<Discovery> discover_scenarios(const std::vector<std::string>& operands);

}  // namespace retake::cli
