#include "process/trace/schedule/scheduler.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/format.h"
#include "process/trace/cycle_counter_trap.h"
#include "process/trace/signal_masks.h"

namespace retake::process::trace {
namespace {

using TurnState = ScheduledThread::State;

constexpr std::string_view kForcedSwitch = "a thread that made no system call for long was stopped";

bool shares_memory_with_child(const ScheduledThread& parent, CloneKind birth) {
  if (parent.call && parent.call->made.number == SYS_clone) {
    return (parent.call->made[0] & CLONE_VM) != 0;
  }
  return birth != CloneKind::kFork;
}

}  // namespace

Scheduler::Scheduler(Tracer& tracer, VirtualClock& clock, std::int64_t number, Patience patience)
    : tracer_(tracer),
      clock_(clock),
      patience_(patience),
      order_(number),
      threads_(tracer),
      calls_(threads_, clock) {
  tracer.observe(*this);
  tracer.set_gate(*this);
  trap_scheduled_calls(tracer, order_.is_random());
}

void Scheduler::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) {
  ScheduledThread* maker = parent != nullptr ? threads_.find(parent->id) : nullptr;
  const bool shares = maker != nullptr && shares_memory_with_child(*maker, birth);
  threads_.add(thread).space = shares ? maker->space : ++spaces_;
  order_.add(thread.id);
  if (maker != nullptr && birth == CloneKind::kVfork) maker->vfork_child = thread.id;
  if (maker == nullptr && is_busy()) note_forced("a program was started beside a busy one");
}

void Scheduler::release_vfork_parent(pid_t child) {
  for (ScheduledThread& thread : threads_) {
    if (thread.vfork_child == child) thread.vfork_child = 0;
  }
}

void Scheduler::on_exec(TracedThread& thread, StartStack*) {
  ScheduledThread& own = *threads_.find(thread.id);
  calls_.forget(own);
  own = {.id = own.id, .pid = own.pid, .traced = &thread, .space = ++spaces_};
  release_vfork_parent(thread.id);
  calls_.note_deaths();
}

void Scheduler::on_end(TracedThread& thread, int) {
  ScheduledThread& own = *threads_.find(thread.id);
  calls_.forget(own);
  threads_.mark_ended(own);
  release_vfork_parent(thread.id);
}

void Scheduler::resume(pid_t id, int request, int signal) {
  ScheduledThread& thread = *threads_.find(id);
  if (request != PTRACE_LISTEN) {
    thread.state = TurnState::kReady;
    thread.request = static_cast<__ptrace_request>(request);
    thread.signal = signal;
    return;
  }
  ::ptrace(PTRACE_LISTEN, id, 0, 0);
  thread.state = TurnState::kInKernel;
  may_have_signals_ = true;
  // The parent hears of the stop only when every thread of the process has joined it.
  for (ScheduledThread& other : threads_) {
    if (other.pid == thread.pid && other.is_held()) other.interrupted = true;
  }
}

void Scheduler::interrupt(pid_t id) {
  ScheduledThread* thread = threads_.find(id);
  if (thread == nullptr) return;
  thread->interrupted = true;
  if (thread->state == TurnState::kInKernel) ::ptrace(PTRACE_INTERRUPT, id, 0, 0);
}

bool Scheduler::is_parked(pid_t id) const {
  const ScheduledThread* thread = threads_.find(id);
  return thread != nullptr && (thread->state == TurnState::kParked ||
                               thread->state == TurnState::kSpinning || thread->vfork_child != 0);
}

void Scheduler::note_forced(std::string_view what) {
  was_forced_ = true;
  tracer_.note_gap({Gap::Scope::kSchedule,
                    format("{}, at a moment that depends on the host's speed", what), false});
}

void Scheduler::admit(bool acted) {
  if (acted && pause_ && pause_->is_forced) note_forced(kForcedSwitch);
  if (halt_ == Halt::kIdle && steps() == steps_at_admission_) busy_ = {clock_.now()};
  steps_at_admission_ = steps();
  may_have_signals_ = true;
  threads_.unsettle();
  for (ScheduledThread& thread : threads_) {
    if (thread.state != TurnState::kParked) continue;
    thread.stale |= thread.call->way == CallWay::kTry || thread.call->way == CallWay::kTryWait;
  }
}

Scheduler::Halt Scheduler::run(Nanos until) {
  halt_ = take_turns(until);
  // The signal for a report that is still waiting may be used up.
  threads_.collect();
  threads_.leave();
  return halt_;
}

Scheduler::Halt Scheduler::take_turns(Nanos until) {
  constexpr unsigned kTurnsPerLookAtTime = 64;
  for (unsigned turns = 1;; ++turns) {
    if (running_ != nullptr && !await_stop(*running_, until)) return Halt::kBusy;
    if (ScheduledThread* thread = std::exchange(running_, nullptr)) absorb(*thread);
    if (!settle(until)) return Halt::kBusy;
    if (std::exchange(wants_outside_, false)) return Halt::kOpen;
    if (turns % kTurnsPerLookAtTime == 0 && kernel_now() >= until) return Halt::kBusy;
    if (ScheduledThread* thread = choose()) {
      if (pause_ && pause_->is_forced) note_forced(kForcedSwitch);
      advance(*thread);
    } else if (steps_seen_ != steps()) {
      steps_seen_ = steps();  // A try that got further may have freed one that was passed over.
    } else if (!end_pause() && !nudge_spinner()) {
      order_.rest();
      return Halt::kIdle;
    }
  }
}

bool Scheduler::settle(Nanos until) {
  if (threads_.is_settled()) return true;
  for (bool any = true; any;) {
    if (!threads_.settle(until)) return false;
    any = false;
    for (ScheduledThread& thread : threads_) {
      if (thread.state != TurnState::kReported) continue;
      absorb(thread);
      any = any || thread.state != TurnState::kReady;
    }
  }
  if (threads_.take_deaths()) {
    calls_.note_deaths();
    may_have_signals_ = true;
  }
  if (keeps_turn_ != nullptr && keeps_turn_->state == TurnState::kEnded) keeps_turn_ = nullptr;
  for (const pid_t id : threads_.sweep()) order_.remove(id);
  return true;
}

/// Looks at the stop that a thread has reported, if it has.
void Scheduler::absorb(ScheduledThread& thread) {
  if (thread.state != TurnState::kReported) return;
  const StopKind kind = kind_of_stop(*thread.stop);
  if (kind != StopKind::kTrap) thread.stretch = {};
  if (kind == StopKind::kCallEdge && thread.call && thread.call->awaits_exit) {
    if (thread.call->way == CallWay::kSignal) {
      may_have_signals_ = true;
      threads_.unsettle();
    }
    calls_.on_exit(thread);
    if (thread.call) keeps_turn_ = &thread;
    return;
  }
  // An instruction that faults, as rdtsc does, is as good a place to switch as a call.
  if (kind == StopKind::kFilter ||
      (kind == StopKind::kSignal && WSTOPSIG(*thread.stop) == SIGSEGV)) {
    const auto is_rival = [&](const ScheduledThread& other) {
      return &other != &thread && other.state == TurnState::kReady && other.vfork_child == 0;
    };
    order_.count_call(
        thread.id, order_.is_random() && std::any_of(threads_.begin(), threads_.end(), is_rival));
    count_calls(1);
  }
  if (kind == StopKind::kFilter) {
    // The tracer's handlers act on the call, so they wait for the thread's turn too.
    thread.state = TurnState::kReady;
  } else {
    threads_.pass_on(thread);
  }
  thread.call.reset();
}

ScheduledThread* Scheduler::choose() {
  ScheduledThread* kept = std::exchange(keeps_turn_, nullptr);
  if (kept != nullptr && kept->state == TurnState::kReady) return kept;
  if (ScheduledThread* receiver = may_have_signals_ ? route_signals() : nullptr) return receiver;
  may_have_signals_ = false;
  const auto id = order_.pick([this](pid_t candidate) {
    ScheduledThread* thread = threads_.find(candidate);
    return thread != nullptr && can_run(*thread);
  });
  return id ? threads_.find(*id) : nullptr;
}

bool Scheduler::can_run(ScheduledThread& thread) {
  if (thread.set_aside || thread.vfork_child != 0) return false;
  if (thread.state == TurnState::kParked) calls_.retry(thread);
  if (thread.state == TurnState::kSpinning) look_at_spinner(thread);
  return thread.state == TurnState::kReady;
}

/// Has those that wait look at their signals. A signal for a whole process goes to whichever of its
/// threads is resumed first, so this returns the one that must be: the kernel prefers the oldest.
ScheduledThread* Scheduler::route_signals() {
  std::vector<ScheduledThread*> receivers;
  for (ScheduledThread& thread : threads_) {
    if (!thread.is_held() || thread.vfork_child != 0) continue;
    const SignalMask shared = pending_for_process(thread.id);
    if (thread.state != TurnState::kReady && (shared | pending_for_thread(thread.id)) != 0) {
      thread.stale = true;
    }
    const auto is_sibling = [&](const ScheduledThread& other) {
      return other.pid == thread.pid && &other != &thread;
    };
    if (shared != 0 && (shared & ~blocked_signals(thread.id)) != 0 &&
        std::any_of(threads_.begin(), threads_.end(), is_sibling)) {
      receivers.push_back(&thread);
    }
  }
  for (ScheduledThread* thread : receivers) {
    thread->set_aside = false;
    if (can_run(*thread)) return thread;
  }
  return nullptr;
}

/// Takes a ready thread one step on.
void Scheduler::advance(ScheduledThread& thread) {
  // A loop of yields does no work, so it may pass the time much faster than other calls.
  constexpr int kCallsPerYield = 100;
  if (thread.stop) {
    const Nanos before = clock_.now();
    threads_.pass_on(thread);
    if (thread.state != TurnState::kReady) return;
    CallRunner::open(thread);
    // Reads of the clock move it when they are many: the thread is waiting by reading it.
    const bool waits_on_clock = clock_.now() != before;
    if (waits_on_clock || thread.call->way == CallWay::kYield) {
      order_.yield(thread.id);
      count_calls(kCallsPerYield);
      wants_outside_ |= waits_on_clock;
      return;
    }
  }
  if (thread.call) {
    calls_.make(thread);
  } else {
    threads_.count_step();
    threads_.release(thread, thread.request);
  }
  if (thread.state != TurnState::kRunning) return;
  running_ = &thread;
  cpu_seen_.reset();
}

/// Threads that never rest may be polling for the outside, or for one that sleeps. So the outside
/// gets a turn now and then, and after a while their calls take time. Both go by the count.
void Scheduler::count_calls(int count) {
  constexpr std::int64_t kCallsPerRound = 20'000;
  constexpr int kFreeRounds = 2;
  constexpr Nanos kShortestRound = 25 * kMillisecond;
  constexpr int kDoublings = 4;
  if ((busy_.calls += count) < kCallsPerRound) return;
  busy_.calls = 0;
  wants_outside_ = true;
  if (++busy_.rounds <= kFreeRounds) return;
  busy_.owed_until += kShortestRound << std::min(busy_.rounds - kFreeRounds - 1, kDoublings);
  if (clock_.next_deadline().value_or(VirtualClock::kNever) > busy_.owed_until) return;
  for (ScheduledThread& thread : threads_) {
    thread.set_aside |= thread.state == TurnState::kReady || thread.state == TurnState::kReported;
  }
  pause({busy_.owed_until});
}

void Scheduler::pause(Pause pause) {
  const Pause earlier = pause_.value_or(pause);
  pause_ = {std::max(earlier.until, pause.until), earlier.is_forced || pause.is_forced};
  wants_outside_ = true;
}

/// No thread can run but those set aside. False where there are none.
bool Scheduler::end_pause() {
  if (!pause_) return false;
  if (clock_.next_deadline().value_or(VirtualClock::kNever) <= pause_->until) {
    if (pause_->is_forced) note_forced(kForcedSwitch);
    clock_.fire_next();
    wants_outside_ = true;
    return true;
  }
  pause_.reset();
  for (ScheduledThread& thread : threads_) thread.set_aside = false;
  return true;
}

}  // namespace retake::process::trace
