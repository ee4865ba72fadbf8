#pragma once

#include "report/html/line_data.h"

namespace retake::report {

/// The run as a list of moments: each step, each request, and at most `most_pictures` changes of
/// the screen, as the rows that changed. Null where the capture has no frames.
Json player_data(const Capture& capture, size_t most_pictures, LineData& lines);

}  // namespace retake::report
