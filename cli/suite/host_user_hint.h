#pragma once

#include <optional>
#include <string>

#include "compare/compare.h"
#include "schemas/scenario.h"

namespace retake::cli {

/// For a failure against a baseline of version 1, whose run saw the real user: what to tell, where
/// a line that is now missing holds that user's name.
std::optional<std::string> host_user_hint(const Scenario& scenario,
                                          const compare::Comparison& comparison);

}  // namespace retake::cli
