#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "capture/run.h"

namespace retake::cli {

/// A scenario's file: JSON where `path` ends so, else YAML.
std::string scenario_file_text(const std::string& path, const Json& document);
/// With the defaults that apply at `path`.
Result<Scenario> scenario_at(const std::string& path, const Json& document);

struct Steadied {
  Json document;
  std::optional<Capture> capture;  ///< Where every replay passed and gave it.
  /// What was added to the document and why, one sentence each.
  std::vector<std::string> additions;
  std::vector<Problem> problems;
};

/// Replays a recorded scenario and adds the least that makes its runs alike: nothing, a clock, a
/// seed, both, or patterns.
Steadied stabilize_scenario(const std::string& path, Json document,
                            const capture::RunOptions& options);

}  // namespace retake::cli
