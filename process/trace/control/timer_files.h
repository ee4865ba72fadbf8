#pragma once

#include <map>

#include "base/os/fd.h"
#include "process/trace/control/timers.h"

namespace retake::process::trace {

/// Timers that are read as files. The kernel's timer stays off, and gets its expiries from retake.
/// Its interval, which then means nothing, holds a number by which retake knows it under any
/// descriptor in any process.
class TimerFiles {
 public:
  TimerFiles(Tracer& tracer, VirtualClock& clock);

  /// Called where the host leaves a timer to the kernel, in place of noting a gap.
  std::function<void()> on_out_of_reach;

 private:
  struct Timer {
    explicit Timer(VirtualClock& clock) : schedule(clock) {}
    VirtualTimer schedule;
    pid_t pid = 0;  ///< Where it was last seen. A copy held here would outlive its closing.
    int fd = -1;
  };

  void on_set(Call& call);
  void expire(time_t number, std::int64_t count);
  Fd find_file(time_t number, Timer& timer) const;

  Tracer& tracer_;
  VirtualClock& clock_;
  std::map<time_t, Timer> timers_;
};

}  // namespace retake::process::trace
