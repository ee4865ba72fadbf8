#pragma once

#include <optional>
#include <string>

#include "schemas/capture.h"
#include "schemas/scenario.h"

namespace retake::cli {

struct Baseline {
  std::string text;
  Capture capture;
};

/// The path of the scenario's baseline, as the user would write it.
std::string baseline_name(const Scenario& scenario);
/// Nothing where the scenario has no baseline, or uses none. An error is bad input.
Result<std::optional<std::string>> read_baseline_text(const Scenario& scenario);
Result<Capture> parse_baseline(const Scenario& scenario, const std::string& text);
/// Both of the above.
Result<std::optional<Baseline>> read_baseline(const Scenario& scenario);

}  // namespace retake::cli
