#pragma once

#include <string>

#include "compare/text_outcome.h"
#include "schemas/scenario.h"

namespace retake::cli {

/// For a scenario that was read from a cram file or a page.
struct TextResult {
  compare::TextOutcome outcome;  ///< Its `updated` has the run's pins.
  /// From the file as it is to the file as an update would leave it.
  compare::Comparison changes;
};

/// Fails where the file is no longer the one that the scenario was read from.
Result<TextResult> judge_text_test(const Scenario& scenario, const Capture& capture);
/// From the file as one run would leave it to the file as the other would.
Result<compare::Comparison> compare_text_runs(const Scenario& scenario, const Capture& a,
                                              const Capture& b);

/// A text test has its pins in a comment of one line. An error is bad input, and names the place.
Result<Pins> pins_of_text(const TextTest& test, const std::string& path);
/// `text` is an update of `test`. Its comment is added, changed or removed.
std::string with_pins_comment(const TextTest& test, const std::string& text, const Pins& pins);

}  // namespace retake::cli
