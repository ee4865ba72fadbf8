#pragma once

#include <string>

#include "schemas/line.h"

namespace retake::pty {

/// What makes a terminal that shows `before` show `after`. The text of a row never acts on it, and
/// is cut at the screen's width. An empty `before` stands for a terminal that was just cleared.
std::string repaint(const Screen& before, const Screen& after);

}  // namespace retake::pty
