#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "base/os/syscall_rule.h"
#include "process/spare_cpu.h"
#include "process/trace/call.h"
#include "process/trace/tracee.h"

namespace retake::process::trace {

class StartStack;

/// Follows the lives of traced threads. Each call comes while the thread stands still.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// `parent` is null for Birth::kSpawn.
  virtual void on_birth(TracedThread& /*thread*/, const TracedThread* /*parent*/, CloneKind) {}
  /// `stack` is null where the new program's memory is closed to retake.
  virtual void on_exec(TracedThread& /*thread*/, StartStack* /*stack*/) {}
  /// Return true to keep the signal from the thread.
  virtual bool on_signal(TracedThread& /*thread*/, int /*signal*/) { return false; }
  /// A process has ended when the thread with its id has. `status` is as from waitpid.
  virtual void on_end(TracedThread& /*thread*/, int /*status*/) {}
  /// A thread of a `stepped` process is about to make a call. Only Call::again may be set.
  virtual void on_step(Call& /*call*/) {}
  /// The thread is about to leave for another tracer. It is interrupted first, so that a call with
  /// continuations reaches its exit, and `on_end` follows.
  virtual void on_handover(TracedThread& /*thread*/) {}
  /// The sandbox refused a call.
  virtual void on_refusal(const Call& /*call*/) {}
};

/// Decides when stopped threads go on. It then takes the kernel's reports in place of Tracer::poll,
/// and passes them to Tracer::dispatch.
class Gate {
 public:
  /// `request` is PTRACE_CONT, PTRACE_SYSCALL or PTRACE_LISTEN.
  virtual void resume(pid_t thread, int request, int signal) = 0;
  virtual void interrupt(pid_t thread) = 0;

 protected:
  ~Gate() = default;
};

/// Something that was not seen or not controlled.
struct Gap {
  enum class Scope { kProcess, kAccess, kClock, kRandomness, kSchedule };
  Scope scope = Scope::kProcess;
  std::string reason;
  bool certain = true;  ///< Otherwise it only may have made a difference.
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of the generated code for a pointer.
  auto operator<=>(const Gap&) const = default;
};

/// Why a run cannot be traced, and what to do about it.
struct Untraceable {
  SharedCommand command;
  std::string cause;
  std::string remedy;
};

/// Holds a tree of processes under ptrace and hands their stops to the parts that asked for them.
class Tracer {
 public:
  using Handler = std::function<void(Call&)>;
  using Conditions = std::vector<SyscallRule::Condition>;

  /// See `is_required`. `in_sandbox` says that retake runs in another's, whose tracer it cannot
  /// see.
  explicit Tracer(bool required, bool in_sandbox = false);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  /// Kills and reaps what is still traced, without telling the observers.
  ~Tracer();

  /// Stops the call where all conditions hold. Handlers run in the order of their adding.
  void trap(std::string_view name, Handler handler, Conditions conditions = {});
  /// As `trap`, for a call that only a filter added later stops.
  void handle(std::string_view name, Handler handler, Conditions conditions = {});
  /// Stops a call that has, or needs, no handler of its own.
  void stop_at(SyscallRule rule);
  void refuse(std::string_view name, int error_number, Conditions conditions = {});
  void observe(Observer& observer) { observers_.push_back(&observer); }
  /// What the run's seccomp filter must do for all of the above.
  const std::vector<SyscallRule>& rules() const { return rules_; }
  /// All that was given to `trap` and `handle`.
  const std::vector<SyscallRule>& handled_calls() const { return handled_calls_; }
  /// Says whether there was any.
  bool run_handlers(Call& call);

  /// Starts to trace a process that has yet to load the filter.
  Result<> seize(pid_t pid, bool recorded);
  /// Handles the stops that are waiting, for a bounded time, and says whether there were any.
  bool poll();
  void set_gate(Gate& gate) { gate_ = &gate; }
  bool has_gate() const { return gate_ != nullptr; }
  /// Handles one report of waitpid.
  void dispatch(pid_t id, int status);
  std::uint64_t stops() const { return stops_; }
  bool saw_threads() const { return saw_threads_; }
  bool is_job_stopped(pid_t thread) const;
  /// For a thread in a tracing stop: neither job control nor a debugger keeps it there.
  bool will_resume(pid_t thread) const;
  /// Ends the thread's wait in a call that has a continuation.
  void interrupt(pid_t thread) const;
  std::vector<TracedThread*> threads() const;
  /// Stops the thread outside any call, before it runs more code of its own if it stands still now.
  /// There RemoteCalls can use it. `task` gets null where the thread ends first.
  void at_rest(const TracedThread& thread, std::function<void(TracedThread*)> task);
  /// Tells the observers that the thread will be released.
  void announce_handover(TracedThread& thread);
  /// Stops tracing a thread that is at rest. `thread` is gone afterwards.
  void release(TracedThread& thread);
  /// retake is traced itself, by one that has handed over what retake traces.
  bool is_nested() const { return nested_; }

  void note_gap(Gap gap) { gaps_.insert(std::move(gap)); }
  const std::set<Gap>& gaps() const { return gaps_; }
  /// The scenario asked for something that only an unbroken trace can give. Otherwise no program
  /// may fail for being traced, and what cannot be followed is a Gap.
  bool is_required() const { return required_; }
  /// Ends a run whose tracer is required, and the first cause stays. Otherwise it notes a Gap.
  void give_up(Untraceable why);
  const std::optional<Untraceable>& untraceable() const { return untraceable_; }

 private:
  struct Tracee;
  struct Trap {
    Conditions conditions;
    Handler handler;
  };

  bool handle_waiting_stops();
  bool is_asleep() const;
  Tracee& add_tracee(pid_t id, Tracee* parent, CloneKind birth, bool recorded);
  void adopt_orphans();
  void on_fork(Tracee& parent, int event);
  void on_exec(pid_t id);
  void on_end(Tracee& tracee, int status);
  void on_signal(Tracee& tracee, int signal);
  void on_rest(pid_t id);
  void on_call_stop(Tracee& tracee);
  void on_filter_stop(Tracee& tracee);
  void on_step(Tracee& tracee, Call call);
  bool is_stopped_by_filter(const Call& call) const;
  void carry_out(Tracee& tracee, Call call);
  void on_call_exit(Tracee& tracee, std::int64_t result);
  static void abandon_call(Tracee& tracee);
  void resume(const Tracee& tracee, int signal = 0) const;

  bool required_;
  bool nested_;
  bool saw_threads_ = false;  ///< In a recorded process.
  std::vector<SyscallRule> rules_;
  std::vector<SyscallRule> handled_calls_;
  std::unordered_multimap<long, Conditions> filter_stops_;
  std::unordered_map<long, std::vector<Trap>> traps_;
  std::vector<Observer*> observers_;
  Gate* gate_ = nullptr;
  std::unordered_map<pid_t, std::unique_ptr<Tracee>> tracees_;
  /// Threads whose first report came before their parent's report of the fork, with that status.
  std::unordered_map<pid_t, int> unannounced_;
  std::uint32_t spawns_[2] = {};  ///< By whether they are recorded.
  std::uint64_t stops_ = 0;
  SpareCpu spare_cpu_;
  std::set<Gap> gaps_;
  std::optional<Untraceable> untraceable_;
};

/// Conditions on one argument of a call, for Tracer::trap.
SyscallRule::Condition argument_is(unsigned index, std::uint32_t value,
                                   std::uint32_t mask = UINT32_MAX);
SyscallRule::Condition argument_has(unsigned index, std::uint32_t flag);
SyscallRule::Condition argument_is_set(unsigned index);

}  // namespace retake::process::trace
