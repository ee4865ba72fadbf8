#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "cli/import/tape.h"

namespace retake::cli {

struct ImportedTape {
  Json document;
  /// What was dropped or guessed, one sentence each.
  std::vector<std::string> notes;
};

/// The scenario that does what the tape does, for a file in the absolute `folder`. Files and
/// programs that the tape names are looked for from the current folder, as VHS would.
Result<ImportedTape> scenario_of_tape(const std::vector<TapeCommand>& commands,
                                      const std::string& folder);

}  // namespace retake::cli
