#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "capture/plan/safe_reader.h"
#include "fsdiff/run_root.h"
#include "process/reaper.h"
#include "schemas/scenario/variables.h"

namespace retake::capture {

inline constexpr const char* kDefaultPath = "/usr/local/bin:/usr/bin:/bin";

/// What every process of a run starts in: its folders, its environment and the `{{...}}` values.
struct RunLayout {
  fsdiff::RunPaths host;          ///< The run's root as retake reaches it.
  fsdiff::RunPaths seen;          ///< The same as the run's processes see it.
  std::string working_directory;  ///< As they see it.
  Variables variables;
  std::map<std::string, std::string> programs;  ///< Name to path, as they see it.
  /// For an audit, where retake reaches the throw-away view of the working directory.
  std::string working_directory_view;
  SafeReader reach;

  /// A path of the scenario ("~/x", "{{home}}/x", "x" in the working directory) as they see it.
  std::string seen_path(std::string_view path) const;
  /// The same on the host. To read it, use `reach`.
  std::string host_path(std::string_view path) const;
  /// A plan without streams for a command whose words are filled in here. A bare name is looked up
  /// in `programs`, then on retake's own PATH.
  Result<process::SpawnPlan> spawn_plan(
      const std::vector<std::string>& command,
      const std::map<std::string, std::string>& more_environment) const;
};

}  // namespace retake::capture
