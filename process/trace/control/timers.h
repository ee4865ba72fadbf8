#pragma once

#include <map>
#include <optional>

#include "process/trace/control/virtual_clock.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// A timer's schedule on the virtual clock: one expiry, or one in every interval.
class VirtualTimer {
 public:
  explicit VirtualTimer(VirtualClock& clock) : clock_(clock) {}
  VirtualTimer(const VirtualTimer&) = delete;
  VirtualTimer& operator=(const VirtualTimer&) = delete;
  ~VirtualTimer() { stop(); }

  /// `setting` is as the kernel takes it, with `unit` for its fractions. It is not valid where this
  /// returns false. An expiry that is already due happens at once.
  bool set(const TracedThread& owner, const itimerspec& setting,
           std::optional<VirtualClock::Scale> absolute_on, Nanos unit = 1);
  itimerspec get(Nanos unit = 1) const;
  void stop();

  /// Gets the number of expiries. It may stop the timer, but not destroy it.
  std::function<void(std::int64_t)> on_expiry;

 private:
  void expire();

  VirtualClock& clock_;
  std::optional<VirtualClock::Deadline> deadline_;
  Nanos interval_ = 0;
};

/// The timers that send a signal: alarm, setitimer and those of POSIX.
class SignalTimers final : public Observer {
 public:
  SignalTimers(Tracer& tracer, VirtualClock& clock);
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;

 private:
  struct Timer {
    explicit Timer(VirtualClock& clock) : schedule(clock) {}
    VirtualTimer schedule;
    VirtualClock::Scale scale = VirtualClock::Scale::kMonotonic;
  };
  /// A process, and a POSIX timer's id or kAlarm.
  using Key = std::pair<pid_t, int>;
  static constexpr int kAlarm = -1;

  void note_cpu_timer();
  void trap_alarms();
  void trap_posix_timers();
  VirtualTimer& alarm_of(const TracedThread& thread);
  Timer* posix_timer_of(const Call& call);
  void on_create(Call& call);
  void erase_from(pid_t pid, int first_id);

  Tracer& tracer_;
  VirtualClock& clock_;
  std::map<Key, Timer> timers_;
};

/// Sets a timer for a call, and answers it. The setting before goes to `old_address`, unless 0.
void set_timer_for(Call& call, VirtualTimer& timer, Address new_address, Address old_address,
                   std::optional<VirtualClock::Scale> absolute_on, Nanos unit = 1);
/// Answers a call that asks for a timer's setting.
void get_timer_for(Call& call, const VirtualTimer& timer, Address address, Nanos unit = 1);

}  // namespace retake::process::trace
