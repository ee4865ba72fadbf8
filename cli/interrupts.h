#pragma once

namespace retake::cli {

/// Blocks SIGINT, SIGTERM and SIGHUP for good. A run still takes them as its cancellation, and no
/// file is left half written between runs.
void defer_interrupts();
/// Whether one of them has arrived that no run has taken.
bool interrupt_pending();

}  // namespace retake::cli
