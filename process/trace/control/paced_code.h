#pragma once

#include <cstdint>

#include "process/trace/arch.h"

namespace retake::process::trace {

/// What a process reads a paced clock from. It takes the place of the ClockPage.
struct PacedPage {
  /// Of the monotonic clocks. Each adds a nanosecond, so that no span that a program divides by is
  /// zero.
  std::int64_t reads = 0;
  std::int64_t skipped = 0;  ///< Added to the host's date. Negative where reading that stops.
  /// 0 until the first read. Where it is negative, its complement is added to the host's time.
  std::int64_t monotonic = 0;
};

/// One in so many reads of a monotonic clock is a system call that stops.
inline constexpr std::int64_t kPacedReadsPerStop = 512;
/// As a third argument of clock_gettime, it asks for the host's time, with no stop.
inline constexpr std::uint64_t kHostTimeMark = 0x7265746B;

/// Its first eight bytes take the address of a PacedPage.
ClockCode paced_clock_code();

}  // namespace retake::process::trace
