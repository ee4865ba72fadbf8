#pragma once

#include <set>
#include <string>
#include <string_view>

#include "schemas/scenario.h"

// Mistakes that would leave a scenario valid, and let it pass without testing what was meant.

namespace retake {

class Checker;

/// Whether the two differ only by letter case, two swapped neighbours, or one letter more inside.
/// Names that differ otherwise, as npm and npx or python and python3, are too often both meant.
bool is_misspelling(std::string_view a, std::string_view b);

/// The bare names that stand where a command does, in the scenario's commands and shell lines.
std::set<std::string> command_names_of(const Scenario& scenario);

/// For the merged document as it was written, since the check drops keys without a value.
void report_empty_expectations(Checker& checker, const Json& document);
void report_misspellings(Checker& checker, const Scenario& scenario);

}  // namespace retake
