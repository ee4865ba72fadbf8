#pragma once

#include <string>
#include <string_view>

#include "schemas/problem.h"

// Text for a person's terminal or a CI log.

namespace retake::report {

/// Each line after `indent` and ended by a newline, with no control character, and nothing that a
/// CI runner would take for a command.
std::string safe_lines(std::string_view text, std::string_view indent);
/// "PLACE: SUMMARY", and the detail under it.
std::string problem_text(const Problem& problem, std::string_view indent, bool color);

}  // namespace retake::report
