#pragma once

#include <cstdint>

#include "process/trace/call.h"

namespace retake::process::trace {

class Tracer;

/// A call as the kernel is about to see it, after the tracer's handlers have changed it.
struct KernelCall {
  long number = -1;  ///< Negative for one that a handler has answered.
  Call::Arguments arguments{};

  std::uint64_t operator[](size_t index) const { return arguments.at(index); }
  int integer(size_t index) const { return static_cast<int>(arguments.at(index)); }
};

/// How the scheduler has a call made.
enum class CallWay {
  kLook,     ///< It neither waits nor changes what others wait for.
  kPlain,    ///< It does not wait.
  kOpen,     ///< The same, unless it opens a FIFO.
  kWhole,    ///< It does not wait, but an interrupt would cut it short.
  kSignal,   ///< It sends a signal.
  kYield,    ///< It hands the turn on.
  kFutex,    ///< Its queue is the scheduler's.
  kSleep,    ///< Only a signal or its deadline ends it.
  kTry,      ///< It is made with an interrupt pending, so that it finishes or backs out.
  kTryWait,  ///< The same, and what it waits for comes with a signal.
  kInKernel  ///< It never finishes with an interrupt pending, so it waits in the kernel.
};

CallWay way_of(const TracedThread& thread, const KernelCall& call);

/// Has every call stop at which the turn may pass on. Unless `all`, that leaves out the calls that
/// only concern the caller, such as mmap.
void trap_scheduled_calls(Tracer& tracer, bool all);

}  // namespace retake::process::trace
