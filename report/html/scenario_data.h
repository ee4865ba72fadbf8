#pragma once

#include "base/json.h"
#include "report/results.h"
#include "schemas/capture.h"

namespace retake::report {

/// What the page shows of one result. Without `with_run` that is only what the console shows.
Json scenario_data(const ScenarioResult& result, bool with_run);
Json capture_data(const Capture& capture);

}  // namespace retake::report
