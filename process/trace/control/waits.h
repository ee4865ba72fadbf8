#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "process/trace/control/virtual_clock.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Puts the time-outs of sleeps, polls and locks on the virtual clock. The call waits without one,
/// and is ended from outside when the clock gets there.
class Waits final : public Observer {
 public:
  Waits(Tracer& tracer, VirtualClock& clock, ClockReaders& reads);

  /// The clock has begun to run by itself: each wait starts again, with the kernel's time-out.
  void hand_back();

  bool on_signal(TracedThread& thread, int signal) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;

  /// How a call takes its time-out.
  struct Timeout {
    enum class Form { kMilliseconds, kTimespec, kTimeval };
    unsigned argument = 0;
    Form form = Form::kTimespec;
    std::int64_t result = 0;                         ///< What the call returns when it has passed.
    std::optional<VirtualClock::Scale> absolute_on;  ///< Otherwise it counts from now.
    Address time_left = 0;                           ///< Where the call reports that, if it does.
    enum class Kind { kOther, kSleep, kSelect } kind = Kind::kOther;
  };

 private:
  /// A call that the kernel is to start again, and that must then keep its deadline.
  struct Interrupted {
    long number = 0;
    Call::Arguments arguments{};
    Address stack_pointer = 0;
    Nanos when = 0;
  };

  void trap_sleeps();
  void trap_polls();
  void trap_locks();
  std::optional<Nanos> deadline_of(const Call& call, const Timeout& timeout);
  void wait(Call& call, const Timeout& timeout);

  Tracer& tracer_;
  VirtualClock& clock_;
  ClockReaders& reads_;
  std::set<pid_t> waiting_;
  std::unordered_map<pid_t, Interrupted> interrupted_;
};

}  // namespace retake::process::trace
