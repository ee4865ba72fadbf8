#pragma once

#include <string>

#include "base/json.h"
#include "schemas/scenario/variables.h"

namespace retake::capture {

/// Empty where `actual` has all that `wanted` has. Otherwise it says where and how they first
/// differ. An object may have more keys; a list has just as many items. Text that is a `{{...}}`
/// value also fits a number that reads the same.
std::string first_json_mismatch(const Json& wanted, const Json& actual, const Variables& variables);

}  // namespace retake::capture
