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

/// The run that a person watched.
struct LiveRun {
  const Capture& capture;
  std::int64_t started_at = 0;  ///< Seconds since 1970.
  /// Its secrets had no names yet, so only its exit can be held against a replay's.
  bool has_secrets = false;
};

struct Steadied {
  Json document;
  std::optional<Capture> capture;  ///< Where every replay passed and gave it.
  /// What was pinned or added to the document and why, one sentence each.
  std::vector<std::string> notes;
  std::vector<Problem> problems;
};

/// Replays a recorded scenario, and finds the least that makes its runs alike and like the live
/// one: nothing, pins, or rules in the document.
Steadied stabilize_scenario(const std::string& path, Json document,
                            const capture::RunOptions& options, const LiveRun& live);

}  // namespace retake::cli
