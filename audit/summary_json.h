#pragma once

#include <cstddef>

#include "audit/summary.h"
#include "base/json.h"

namespace retake::audit {

inline constexpr size_t kWholeLists = SIZE_MAX;

/// Each list has at most `most` items, the most telling ones, and then says how many it lacks.
Json to_json(const Summary& summary, size_t most = 100);

}  // namespace retake::audit
