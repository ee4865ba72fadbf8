#pragma once

#include <string>

#include "compare/text_outcome.h"
#include "schemas/scenario.h"

namespace retake::cli {

/// For a scenario that was read from a cram file or a page.
struct TextResult {
  compare::TextOutcome outcome;
  /// From the file as it is to the file as an update would leave it.
  compare::Comparison changes;
};

/// Fails where the file is no longer the one that the scenario was read from.
Result<TextResult> judge_text_test(const Scenario& scenario, const Capture& capture);

}  // namespace retake::cli
