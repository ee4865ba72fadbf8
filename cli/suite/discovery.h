#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "schemas/scenario.h"

namespace retake::cli {

struct ScenarioPath {
  std::string path;
  std::set<std::string> cases;  ///< Those named as PATH#CASE; empty for the whole file.
};

/// Paths count from the current folder where they lie under it, so a file has one name however it
/// was reached. Each list is sorted.
struct Discovery {
  std::vector<ScenarioPath> scenarios;
  bool searched_a_folder = false;
  std::vector<std::string> baselines;  ///< In the folders that were searched.
  std::vector<std::string> cassettes;  ///< Likewise, the files named *.har.
  /// What keeps a search from finding a scenario, by path: a folder that cannot be listed, a
  /// misspelt file name.
  std::map<std::string, std::string> obstacles;
  std::vector<std::string> empty_operands;  ///< The folders that hold no scenario.
  /// The searched folders that hold the temporary file of a write, perhaps of a killed one.
  std::set<std::string> littered_folders;
};

/// Searches each operand that is a folder, or the current folder where there are none. Hidden
/// names, node_modules and links to folders are passed over.
Result<Discovery> discover_scenarios(const std::vector<std::string>& operands);

/// Where to look for the other scenarios of this one's project: the folder of its retake.yaml, or
/// the current folder where that holds it.
std::string search_folder_of(const Scenario& scenario);
/// Visits every scenario under the folders, and says whether all could be read.
bool visit_scenarios(const std::set<std::string>& folders,
                     const std::function<void(const Scenario&)>& visit);

}  // namespace retake::cli
