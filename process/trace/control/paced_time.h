#pragma once

#include "process/trace/control/paced_reads.h"
#include "process/trace/control/timer_files.h"
#include "process/trace/control/waits.h"

namespace retake::process::trace {

/// The time of a run with steps and no `clock`. The monotonic clocks and all timers move only when
/// retake moves them, so load cannot reorder timers and work. The date and file times stay real.
class PacedTime final : public Observer {
 public:
  PacedTime(Tracer& tracer, Clock& real_clock);

  VirtualClock& clock() { return clock_; }
  /// Puts the run on real time for good: part of it is beyond the tracer, or a person takes over.
  void release();
  bool is_released() const { return clock_.offset().has_value(); }
  void on_handover(TracedThread&) override { release(); }

 private:
  void await_next_deadline();

  Clock& real_clock_;
  VirtualClock clock_;
  PacedReads reads_;
  Waits waits_;
  SignalTimers signal_timers_;
  TimerFiles timer_files_;
  Alarm next_deadline_;
};

}  // namespace retake::process::trace
