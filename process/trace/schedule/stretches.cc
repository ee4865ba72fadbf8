// The scheduler's watch over a thread that runs for long without a stop. It may be asleep in the
// kernel, spinning or computing. What is done about the first two leaves no trace of when it was
// noticed; only stopping a computation does.

#include <sys/syscall.h>

#include <algorithm>
#include <ctime>

#include "base/os/files.h"
#include "process/trace/cycle_counter_trap.h"
#include "process/trace/schedule/memory_map.h"
#include "process/trace/schedule/scheduler.h"
#include "process/trace/schedule/spin_probe.h"

namespace retake::process::trace {
namespace {

using StretchState = ScheduledThread::State;

/// After this much CPU time, a loop of up to that many instructions is looked for. A probe then
/// costs about a tenth of the time before it.
constexpr std::pair<Nanos, size_t> kSpinProbes[] = {
    {3 * kMillisecond, 40}, {20 * kMillisecond, 250}, {150 * kMillisecond, 1500},
    {kSecond, 10'000},      {3 * kSecond, 10'000},    {8 * kSecond, 10'000}};
/// For a thread that another with the same memory is ready to take over from.
constexpr Nanos kPatienceAmongThreads = 2 * kSecond;
/// Once a switch was forced, nothing is gained by waiting.
constexpr Nanos kPatienceOnceForced = 50 * kMillisecond;

Nanos cpu_time_of(pid_t pid) {
  clockid_t clock = 0;
  timespec used{};
  if (::clock_getcpuclockid(pid, &clock) == 0) ::clock_gettime(clock, &used);
  return used.tv_sec * kSecond + used.tv_nsec;
}

/// A kernel that does not name the place is given the benefit of the doubt.
bool waits_for_other_end_of_fifo(const TracedThread& thread) {
  const std::string place = read_file(thread.proc_path("wchan")).value_or("0");
  return place == "wait_for_partner" || place == "fifo_open" || place == "pipe_wait" ||
         place == "0";
}

bool is_inside_call(const ScheduledThread& thread) {
  return thread.call && (thread.call->awaits_exit || thread.request == PTRACE_SYSCALL);
}

/// A wait that ends before the kernel's next tick makes it set the hardware's timer, which adds
/// half to the cost of a stop. So only a thread that is likely to need it is looked at sooner.
Nanos time_between_looks(const ScheduledThread& thread) {
  constexpr std::uint64_t kRoomInTerminal = 4096;
  const bool may_sleep =
      thread.call && thread.call->way == CallWay::kInKernel &&
      (thread.call->made.number != SYS_write || thread.call->made[2] > kRoomInTerminal);
  return may_sleep || thread.spin_length > 0 ? 200 * kMicrosecond : 4 * kMillisecond;
}

}  // namespace

/// False where `until` comes while the thread still runs.
bool Scheduler::await_stop(ScheduledThread& thread, Nanos until) {
  while (thread.state == StretchState::kRunning) {
    const Nanos patience = time_between_looks(thread);
    if (threads_.await_any(patience)) continue;
    watch(thread, patience);
    if (thread.state == StretchState::kRunning && kernel_now() >= until) return false;
  }
  if (thread.state == StretchState::kReported && kind_of_stop(*thread.stop) == StopKind::kTrap) {
    keeps_turn_ = &thread;
  }
  return true;
}

void Scheduler::watch(ScheduledThread& thread, Nanos waited) {
  Stretch& stretch = thread.stretch;
  if (stretch.real_start == 0) {
    stretch.real_start = kernel_now();
    stretch.virtual_start = clock_.now();
  }
  const Nanos cpu = cpu_time_of(thread.pid);
  const Nanos used = std::max<Nanos>(0, cpu - std::exchange(cpu_seen_, cpu).value_or(cpu));
  stretch.cpu += used;
  if (used == 0) watch_call(thread, waited);
  if (thread.state != StretchState::kRunning) return;

  if (used > 0 && !is_inside_call(thread)) {
    // A thread that has spun is likely to be back in the same loop.
    if (thread.spin_length > 0) return probe(thread, std::exchange(thread.spin_length, 0));
    if (stretch.probes < std::size(kSpinProbes) &&
        stretch.cpu >= kSpinProbes[stretch.probes].first) {
      return probe(thread, kSpinProbes[stretch.probes++].second);
    }
  }
  const bool is_stuck =
      stretch.asleep >= (was_forced_ ? kPatienceOnceForced : kPatienceAmongThreads);
  if (!is_stuck && (is_inside_call(thread) || !has_computed_too_long(thread))) return;
  stretch.cpu_at_last_pause = stretch.cpu;
  stretch.asleep = 0;
  const Nanos until = stretch.virtual_start + stretch.cpu;
  if (!halt(thread) && !is_stuck) return;
  thread.set_aside = true;
  pause({until, true});
}

bool Scheduler::has_computed_too_long(const ScheduledThread& thread) {
  const Stretch& stretch = thread.stretch;
  const Nanos computed = stretch.cpu - stretch.cpu_at_last_pause;
  if (computed < kPatienceOnceForced) return false;
  if (was_forced_ || patience_.has_run_out(stretch.cpu, kernel_now() - stretch.real_start))
    return true;
  if (computed < kPatienceAmongThreads) return false;
  // Short of a signal, only memory that it shares can tell a thread to stop counting.
  const auto maps = mappings_of(thread.id);
  const bool shares_pages = std::any_of(maps.begin(), maps.end(), [](const Mapping& mapping) {
    return mapping.is_shared && mapping.is_writable;
  });
  return std::any_of(threads_.begin(), threads_.end(), [&](const ScheduledThread& other) {
    return other.state == StretchState::kReady && other.vfork_child == 0 &&
           (shares_pages || other.space == thread.space);
  });
}

/// For a running thread that has used no CPU time since the last look.
void Scheduler::watch_call(ScheduledThread& thread, Nanos waited) {
  const char state = kernel_state_of(thread.id);
  if (state == 'Z' && thread.id == thread.pid) return threads_.note_zombie(thread);
  if (state != 'S' || calls_.drain() || kernel_state_of(thread.id) != 'S') return;
  const CallWay way = thread.call ? thread.call->way : CallWay::kPlain;
  if (way == CallWay::kInKernel) {
    thread.state = StretchState::kInKernel;
    threads_.unsettle();
  } else if (way == CallWay::kOpen && waits_for_other_end_of_fifo(*thread.traced)) {
    // It must start again, this time with a stop at its exit.
    thread.opens_fifo = true;
    if (threads_.stop(thread)) keeps_turn_ = &thread;
  } else {
    thread.stretch.asleep += waited;
  }
}

/// Stops a running thread. True where it is then ready in the middle of its own code; otherwise it
/// got to a stop of its own first.
bool Scheduler::halt(ScheduledThread& thread) {
  if (!threads_.stop(thread)) return false;
  const StopKind kind = kind_of_stop(*thread.stop);
  if (kind == StopKind::kFilter) calls_.enter_afresh(thread);
  if (kind != StopKind::kTrap) return false;
  absorb(thread);
  return thread.state == StretchState::kReady;
}

void Scheduler::probe(ScheduledThread& thread, size_t longest) {
  if (!halt(thread)) return;
  if (const auto length = SpinProbe(threads_, thread).find_loop(longest)) {
    thread.state = StretchState::kSpinning;
    thread.spin_length = *length;
    thread.looked_at = steps();
    thread.stale = false;
    thread.nudges = 0;
    thread.stretch = {};
    order_.yield(thread.id);
  } else if (thread.state == StretchState::kReady) {
    threads_.release(thread, thread.request);
    cpu_seen_.reset();
  }
}

void Scheduler::look_at_spinner(ScheduledThread& thread) {
  if (!thread.interrupted && !thread.stale && thread.looked_at == steps()) return;
  thread.state = StretchState::kReady;
  if (thread.interrupted || !SpinProbe(threads_, thread).goes_round(thread.spin_length)) {
    threads_.count_step();
    return absorb(thread);
  }
  thread.state = StretchState::kSpinning;
  thread.looked_at = steps();
  thread.stale = false;
}

/// A loop may take and free a lock in each round, and have been parked with it held while another
/// thread spins for it. So before two spinners count as idle, each is shown to the other at every
/// place of its loop.
bool Scheduler::nudge_spinner() {
  constexpr size_t kLongestLoopNudged = 300;
  const auto spins = [](const ScheduledThread& it) { return it.state == StretchState::kSpinning; };
  if (std::count_if(threads_.begin(), threads_.end(), spins) < 2) return false;
  for (ScheduledThread& thread : threads_) {
    if (!spins(thread) || thread.spin_length > kLongestLoopNudged ||
        thread.nudges == thread.spin_length) {
      continue;
    }
    ++thread.nudges;
    threads_.count_step();
    thread.looked_at = steps();
    if (SpinProbe(threads_, thread).step()) thread.state = StretchState::kSpinning;
    absorb(thread);
    return true;
  }
  return false;
}

}  // namespace retake::process::trace
