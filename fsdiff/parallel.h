#pragma once

#include <cstdint>
#include <functional>

namespace retake::fsdiff {

/// Calls `work` with each index below `count`: on all cores where that many files and `bytes` repay
/// starting threads. They have ended on return.
void for_each_file(size_t count, std::uint64_t bytes, const std::function<void(size_t)>& work);

}  // namespace retake::fsdiff
