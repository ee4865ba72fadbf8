#pragma once

#include <unordered_map>

#include "process/trace/control/paced_code.h"
#include "process/trace/control/virtual_clock.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Answers reads of a clock with a real date. For a process that waits by reading it, the clock
/// moves as fast as real time does.
class PacedReads final : public Observer, public ClockReaders {
 public:
  PacedReads(Tracer& tracer, VirtualClock& clock);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;
  void note_wait(const TracedThread& thread) override;
  Nanos skew_of(const TracedThread& thread) const override;

  /// Gives the new time to every process that has read it.
  void publish();

 private:
  struct Reader {
    int stops = 0;  ///< Since its last wait.
    bool has_spun = false;
    int delayed_reads = 0;
    Nanos paced_until = 0;  ///< The real time up to which its reads have moved the clock.
  };

  Nanos read(const TracedThread& thread, VirtualClock::Scale scale);
  Nanos read_date(const TracedThread& thread);
  bool delays_date(const TracedThread& thread) const;
  void pace_busy_wait(Reader& reader);
  bool write_page(const TracedThread& thread) const;

  Tracer& tracer_;
  VirtualClock& clock_;
  std::unordered_map<pid_t, Reader> readers_;
  int delayed_reads_ = 0;
};

}  // namespace retake::process::trace
