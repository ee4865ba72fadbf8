#pragma once

#include <sched.h>

#include "process/trace/schedule/scheduled_thread.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Keeps the tracer and the thread that runs on one CPU. They never run at once, and to wake
/// another CPU costs more than all the rest of a stop.
class SharedCpu {
 public:
  explicit SharedCpu(Tracer& tracer);

  /// Before the thread is resumed.
  void bring(ScheduledThread& thread);
  /// Gives the tracer all its CPUs back.
  void leave();

 private:
  cpu_set_t allowed_{};
  int cpu_ = -1;  ///< That of the tracer, while it is kept to one.
  Nanos chosen_at_ = 0;
};

}  // namespace retake::process::trace
