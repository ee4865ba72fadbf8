#pragma once

#include "report/html/line_data.h"
#include "report/timeline.h"

namespace retake::report {

/// The run as a list of moments, each screen as the rows that changed. Null where there is nothing
/// to play.
Json player_data(const Capture& capture, TimelineLimits limits, LineData& lines);

}  // namespace retake::report
