#pragma once

#include <sys/ptrace.h>

#include <optional>

#include "base/os/clock.h"
#include "process/trace/schedule/call_table.h"
#include "process/trace/schedule/transfer.h"

namespace retake::process::trace {

/// A call from its entry to the thread's next stop. The tracer sees one entry and one exit, however
/// often the call is tried in between.
struct OpenCall {
  KernelCall made;
  CallWay way = CallWay::kPlain;
  bool awaits_exit = false;
  int tries = 0;
  std::optional<Transfer> transfer;
  /// A time-out of the descriptor's, which the kernel would start afresh with each try.
  Alarm timeout;
  std::optional<std::int64_t> timeout_result;
};

/// A thread's time on the CPU since it last stopped by itself.
struct Stretch {
  Nanos real_start = 0;
  Nanos virtual_start = 0;
  Nanos cpu = 0;
  Nanos asleep = 0;
  Nanos cpu_at_last_pause = 0;
  size_t probes = 0;
};

struct ScheduledThread {
  enum class State {
    kAwaited,   ///< It is being born or killed, and a report is on its way.
    kReported,  ///< It has a `stop` that the scheduler has yet to look at.
    kReady,
    kRunning,
    kParked,    ///< It stands at the entry of a call that would block.
    kSpinning,  ///< It stands in a loop that only another thread or a signal can end.
    kInKernel,  ///< It sleeps there or is stopped by job control, and will report before it runs.
    kZombie,    ///< The first thread of a process, which has ended before the others.
    kEnded,
  };

  pid_t id = 0;
  pid_t pid = 0;
  const TracedThread* traced = nullptr;  ///< Null once it has ended.
  std::uint64_t space = 0;               ///< Threads that share all their memory have the same.
  State state = State::kAwaited;
  int cpu = -1;  ///< The one that it is known to be kept to.

  /// What waitpid said, until the tracer has been told.
  std::optional<int> stop;
  /// How the tracer wants it resumed.
  __ptrace_request request = PTRACE_CONT;
  int signal = 0;
  bool interrupted = false;  ///< As by PTRACE_INTERRUPT, which its next stop uses up.
  std::optional<OpenCall> call;
  bool opens_fifo = false;  ///< Its next call.

  /// While parked or spinning: the count of changes, or of steps, when it last looked, and whether
  /// there is another reason to look again.
  std::uint64_t looked_at = 0;
  bool stale = false;
  size_t spin_length = 0;  ///< The instructions in the loop that it last spun in.
  size_t nudges = 0;

  pid_t vfork_child = 0;
  bool set_aside = false;  ///< Until no other thread can run.
  Stretch stretch;

  bool is_held() const {
    return state == State::kReported || state == State::kReady || state == State::kParked ||
           state == State::kSpinning;
  }
};

}  // namespace retake::process::trace
