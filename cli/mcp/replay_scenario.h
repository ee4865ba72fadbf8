#pragma once

#include "base/json.h"

namespace retake::cli::mcp {

/// A live run's scenario with no secret in it. Sensitive text, and the values of declared secrets,
/// become secret variables that the scenario inherits.
Json without_secrets(Json scenario);

}  // namespace retake::cli::mcp
