#pragma once

#include <sys/types.h>

#include <cstdint>

// The signals of a thread that is in a tracing stop. Bit N - 1 of a mask stands for signal N.

namespace retake::process::trace {

using SignalMask = std::uint64_t;

constexpr SignalMask mask_of(int signal) { return SignalMask{1} << (signal - 1); }

SignalMask pending_for_thread(pid_t thread);
/// Those that any thread of its process may take.
SignalMask pending_for_process(pid_t thread);
SignalMask blocked_signals(pid_t thread);
/// The same, but inside a call such as ppoll it is the mask that the call has set.
SignalMask blocked_in_call(pid_t thread);
void set_blocked_signals(pid_t thread, SignalMask mask);

}  // namespace retake::process::trace
