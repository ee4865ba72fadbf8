#pragma once

#include "process/trace/control/file_times.h"
#include "process/trace/control/timer_files.h"
#include "process/trace/control/waits.h"

namespace retake::process::trace {

/// All that puts a traced tree on a virtual clock.
class VirtualTime {
 public:
  /// `start` counts from 1970.
  VirtualTime(Tracer& tracer, FileCalls& calls, FileView& view, Nanos start);

  VirtualClock& clock() { return clock_; }
  void set_run_root(std::string folder) { file_times_.set_run_root(std::move(folder)); }
  /// Moves to the earliest deadline and fires it alone.
  void jump();

 private:
  VirtualClock clock_;
  ClockReads reads_;
  Waits waits_;
  SignalTimers signal_timers_;
  TimerFiles timer_files_;
  FileTimes file_times_;
};

}  // namespace retake::process::trace
