#pragma once

#include <functional>
#include <optional>

#include "process/trace/control/patience.h"
#include "process/trace/control/virtual_clock.h"
#include "process/trace/schedule/call_runner.h"
#include "process/trace/schedule/order.h"

namespace retake::process::trace {

/// Runs the traced threads one at a time, in the Order with a number. They run only inside `run`,
/// and all else that acts on them, the outside, has its turn between two calls of it.
class Scheduler final : public Observer, public Gate {
 public:
  /// Why `run` has returned.
  enum class Halt {
    kIdle,  ///< No thread can run.
    kOpen,  ///< Some can, but they have long been busy and may be polling for the outside.
    kBusy,  ///< Only its time is up. The outside must not act.
  };

  /// `patience` is with a thread that makes no call while a timer or another process waits.
  Scheduler(Tracer& tracer, VirtualClock& clock, std::int64_t number, Patience patience);

  /// See CallRunner::read_output.
  void set_output_reader(std::function<bool()> read) { calls_.read_output = std::move(read); }
  /// `until` is real time. The order does not depend on it.
  Halt run(Nanos until);
  /// The outside has had its turn, and `acted` says whether it is known to have done anything.
  void admit(bool acted);
  bool is_busy() const { return halt_ == Halt::kBusy; }
  /// Takes the kernel's reports without letting any thread run, and says whether there were any.
  bool collect() { return threads_.collect(); }
  /// Grows whenever a thread gets further.
  std::uint64_t steps() const { return threads_.steps(); }
  /// The thread is in a tracing stop in place of a wait.
  bool is_parked(pid_t id) const;
  /// `what` happened at a moment that depends on the host's speed.
  void note_forced(std::string_view what);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;
  void resume(pid_t id, int request, int signal) override;
  void interrupt(pid_t id) override;

 private:
  /// The threads that are set aside wait while the clock catches up with their work.
  struct Pause {
    Nanos until = 0;
    bool is_forced = false;
  };

  Halt take_turns(Nanos until);
  bool settle(Nanos until);
  void absorb(ScheduledThread& thread);
  ScheduledThread* choose();
  bool can_run(ScheduledThread& thread);
  ScheduledThread* route_signals();
  void advance(ScheduledThread& thread);
  void count_calls(int count);
  void pause(Pause pause);
  bool end_pause();
  void release_vfork_parent(pid_t child);

  // In stretches.cc: threads that run for long without a stop.
  bool await_stop(ScheduledThread& thread, Nanos until);
  void watch(ScheduledThread& thread, Nanos waited);
  void watch_call(ScheduledThread& thread, Nanos waited);
  bool halt(ScheduledThread& thread);
  void probe(ScheduledThread& thread, size_t longest);
  void look_at_spinner(ScheduledThread& thread);
  bool nudge_spinner();
  bool has_computed_too_long(const ScheduledThread& thread);

  Tracer& tracer_;
  VirtualClock& clock_;
  const Patience patience_;
  Order order_;
  ThreadTable threads_;
  CallRunner calls_;
  std::uint64_t spaces_ = 0;

  Halt halt_ = Halt::kIdle;
  ScheduledThread* running_ = nullptr;
  ScheduledThread* keeps_turn_ = nullptr;  ///< Its last stop was none of its own doing.
  std::optional<Nanos> cpu_seen_;          ///< Of the running thread's process.
  bool may_have_signals_ = false;
  bool wants_outside_ = false;
  bool was_forced_ = false;
  std::optional<Pause> pause_;

  /// Since the tree and the outside were last both at rest.
  struct Busy {
    Nanos owed_until = 0;
    std::int64_t calls = 0;
    int rounds = 0;
  };
  Busy busy_;
  std::uint64_t steps_at_admission_ = 0;
  std::uint64_t steps_seen_ = 0;  ///< When the last pick found no thread.
};

}  // namespace retake::process::trace
