#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "schemas/scenario.h"

// Which scenarios a baseline or a cassette belongs to, whether they are selected or not.

namespace retake::cli {

class BaselineOwners {
 public:
  /// The ids of the scenarios that use the baseline at `path`. A scenario file that cannot be read
  /// counts where the baseline has its name. The file `except` is passed over.
  std::vector<std::string> of(const std::string& path, const std::string& except = "");
  /// Refuses a baseline that a scenario of another file uses too.
  Result<> check_unshared(const std::string& scenario_path, const std::string& case_name);

 private:
  /// By the stem of their names, the files of a folder that may be scenarios.
  const std::multimap<std::string, std::string>& files_in(const std::string& folder);
  /// By path, the baselines of a file's scenarios, each with its id.
  const std::map<std::string, std::string>& baselines_of(const std::string& file);

  std::map<std::string, std::multimap<std::string, std::string>> folders_;
  std::map<std::string, std::map<std::string, std::string>> files_;
};

class CassetteOwners {
 public:
  /// Makes known a scenario that a search of its project might not find.
  void add(const Scenario& scenario);
  /// Refuses a recording that would replace the cassette of another scenario, or a stored file of
  /// another kind.
  Result<> check_may_record(const Scenario& scenario);

 private:
  std::set<std::string> searched_;
  std::map<std::string, std::map<std::string, std::string>> ids_;  ///< By cassette and real id.
};

Failure nothing_to_record();

}  // namespace retake::cli
