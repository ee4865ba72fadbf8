#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "replay/server_context.h"

namespace retake::replay {

/// Where `actual` first fails to hold `wanted`, such as "messages[0].role is missing", or nothing.
/// An object may have more members than are wanted; an array has just as many items.
std::optional<std::string> subset_difference(const Json& wanted, const Json& actual);
/// With every string value mapped.
Json map_strings(Json value, const TextMap& map);
/// With the members of every object in the order of their keys.
Json sort_keys(Json value);

}  // namespace retake::replay
