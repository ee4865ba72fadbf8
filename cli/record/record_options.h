#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "cli/record/recorded_steps.h"

// The part of a recorded scenario that the command line decides.

namespace retake::cli {

struct RecordOptions {
  std::string path;                ///< Of the scenario.
  std::vector<std::string> words;  ///< The command as it was given.
  std::vector<std::string> inputs;
  TerminalSize size;
  bool record_network = false;

  std::string cassette_path() const;
  /// `command`, `files`, `terminal`, `replay`, and the variables of the script's secrets.
  Result<Json> document(const RecordedSteps& script) const;
  /// Words of the command that name files here which the workspace will lack.
  std::vector<std::string> missing_inputs(const Json& document) const;
};

/// "vim.retake.yaml" for /usr/bin/vim.
std::string default_scenario_path(std::string_view program);

}  // namespace retake::cli
