#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "report/sections.h"

// The formats of `retake show`, but for HTML.

namespace retake::report {

/// Text that can act neither on a terminal nor on a CI log. `color` keeps the captured styles.
std::string capture_text(const Capture& capture, bool color);
/// The panel's lines alone, made as safe.
std::string panel_text(const Panel& panel, bool color);

/// All of a capture's file, with its screens drawn. Text that is no JSON, as during a merge
/// conflict, is given back as it is.
std::string git_text(std::string_view stored);

/// Each panel as a window, one under the other. Text that is no screen wraps at `columns`.
std::string panels_svg(const std::vector<Panel>& panels, int columns);

/// One window that goes through the run's screens, each for the same time, and then starts again.
/// An error says that the capture has too little to play.
Result<std::string> animated_svg(const Capture& capture);

/// Version 2, with a marker for each step.
std::string asciicast(const Evidence& evidence);

}  // namespace retake::report
