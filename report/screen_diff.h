#pragma once

#include <string>
#include <vector>

#include "compare/explanation.h"

namespace retake::report {

/// The cause's screen in a frame, with each changed row as it was and as it is. The lines are safe
/// on a terminal and in a log. Where there would be more than `most_lines`, unchanged rows go
/// first.
std::vector<std::string> screen_diff(const compare::Cause& cause, bool color, size_t most_lines);

/// What the rows' text does not show: the size, the cursor and the styles. It holds captured text.
std::vector<std::string> screen_notes(const compare::Cause& cause);

}  // namespace retake::report
