#pragma once

#include "base/os/clock.h"

// Seeded threads fault on reading the cycle counter. Each switch between one of them and a thread
// that does not must write a control register, which in a virtual machine doubles the cost of a
// stop. So the tracer faults too, while it handles stops.

namespace retake::process::trace {

/// For the calling thread. A read that it makes all the same, as the vDSO's clocks do, only ends
/// the trap, so call this again before each wait. That costs nothing while the trap holds.
void share_cycle_counter_trap();
void end_cycle_counter_trap();
/// As monotonic_now, without ending the trap.
Nanos kernel_now();

}  // namespace retake::process::trace
