#pragma once

#include <string_view>

#include "base/error.h"
#include "report/results.h"

namespace retake::cli {

/// "I/N" with I from 1; "auto", from a scheduler's variables; or "auto/N" where the scheduler
/// gives no count.
Result<report::Shard> read_shard(std::string_view text);

/// Depends on `key` alone, so adding or removing a scenario moves no other.
bool belongs_to_shard(std::string_view key, const report::Shard& shard);

}  // namespace retake::cli
