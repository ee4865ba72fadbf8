#pragma once

#include <string>
#include <utility>

#include "base/error.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {

/// "PATH#CASE" as its two parts. The case is empty where the whole names something that exists.
std::pair<std::string, std::string> split_scenario_id(const std::string& id);

/// The scenario that `id` names. A file with several cases needs one named, there or in
/// `case_name`.
Checked<Scenario> read_one_scenario(const std::string& id, const std::string& case_name,
                                    const ScenarioReadOptions& options);

/// The same, with its problems as one error.
Result<Scenario> load_one_scenario(const std::string& id, const std::string& case_name = "");

}  // namespace retake::cli
