#pragma once

#include <cstdint>

namespace retake::cli {

/// Blocks SIGINT, SIGTERM and SIGHUP for good. A run still takes them as its cancellation, and no
/// file is left half written between runs.
void defer_interrupts();
/// Whether one of them has arrived that no run has taken.
bool interrupt_pending();
/// For a pool that has taken one, and stops for it.
void note_interrupt_taken();
/// Whether one is pending, or was noted so.
bool is_stopping();
/// Takes one of them, where it arrives in time. They must be deferred.
bool wait_for_interrupt(std::int64_t nanoseconds);

}  // namespace retake::cli
