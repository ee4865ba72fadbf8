#pragma once

#include <map>
#include <string>

#include "base/json.h"

namespace retake::cli::mcp {

/// A live run's scenario with no secret in it. Sensitive text, and the values of declared secrets,
/// become secret variables that the scenario inherits.
/// `values` gets those variables.
Json without_secrets(Json scenario, std::map<std::string, std::string>* values = nullptr);

}  // namespace retake::cli::mcp
