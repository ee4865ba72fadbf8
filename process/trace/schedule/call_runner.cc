#include "process/trace/schedule/call_runner.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "process/trace/arch.h"
#include "process/trace/schedule/descriptor_timeout.h"
#include "process/trace/signal_masks.h"

namespace retake::process::trace {
namespace {

using CallerState = ScheduledThread::State;

__ptrace_syscall_info syscall_info_of(pid_t thread) {
  __ptrace_syscall_info info{};
  ::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info);
  return info;
}

KernelCall call_at_entry(pid_t thread) {
  const __ptrace_syscall_info info = syscall_info_of(thread);
  KernelCall call;
  if (info.op != PTRACE_SYSCALL_INFO_SECCOMP) return call;
  call.number = static_cast<int>(info.seccomp.nr);
  std::copy_n(info.seccomp.args, call.arguments.size(), call.arguments.begin());
  return call;
}

void put_kernel_call(Registers& registers, const KernelCall& call) {
  registers.set_call_number(call.number);
  for (unsigned i = 0; i < call.arguments.size(); ++i) registers.set_argument(i, call[i]);
}

void answer_call(ScheduledThread& thread, std::int64_t result) {
  if (auto registers = Registers::load(thread.id)) {
    registers->skip_call(result);
    registers->store();
  }
  thread.call->way = CallWay::kLook;
}

/// Whether a signal is waiting that ends the thread's call.
bool is_signalled(const ScheduledThread& thread) {
  SignalMask pending = pending_for_thread(thread.id) | pending_for_process(thread.id);
  if (pending != 0) pending &= ~blocked_in_call(thread.id);
  if (!thread.call->transfer) return pending != 0;
  // Only a tracer's thread gets the signals that it ignores, and they must not cut a write short.
  for (int signal = 1; signal < NSIG; ++signal) {
    if ((pending & mask_of(signal)) == 0) continue;
    if (thread.traced->disposition(signal) != TracedThread::Disposition::kIgnore) return true;
  }
  return false;
}

}  // namespace

bool CallRunner::drain() {
  written_since_drain_ = 0;
  const bool any = read_output && read_output();
  drained_in_try_ = drained_in_try_ || any;
  return any;
}

void CallRunner::open(ScheduledThread& thread) {
  OpenCall& call = thread.call.emplace(OpenCall{call_at_entry(thread.id)});
  call.way = way_of(*thread.traced, call.made);
  if (call.way == CallWay::kOpen && std::exchange(thread.opens_fifo, false)) {
    call.way = CallWay::kInKernel;
  }
}

void CallRunner::make(ScheduledThread& thread) {
  threads_.count_step();
  switch (thread.call->way) {
    case CallWay::kLook:
    case CallWay::kYield: return start(thread, false);
    case CallWay::kPlain:
    case CallWay::kOpen: note_change(); return start(thread, false);
    case CallWay::kWhole:
    case CallWay::kSignal:
    case CallWay::kInKernel: note_change(); return start(thread, true);
    case CallWay::kFutex: return make_futex_call(thread);
    case CallWay::kSleep: return park_unless_signalled(thread);
    case CallWay::kTry:
    case CallWay::kTryWait: return try_call(thread);
  }
}

void CallRunner::start(ScheduledThread& thread, bool awaits_exit) {
  drained_in_try_ = false;
  thread.call->awaits_exit = awaits_exit;
  threads_.release(thread, awaits_exit ? PTRACE_SYSCALL : thread.request);
}

void CallRunner::make_futex_call(ScheduledThread& thread) {
  const auto outcome = futexes_.perform(*thread.traced, thread.space, thread.call->made);
  switch (outcome.kind) {
    using enum FutexCalls::Outcome::Kind;
    case kLeftToKernel:
      // An unlock may have freed a lock that others try for.
      if (std::any_of(threads_.begin(), threads_.end(), [](const ScheduledThread& other) {
            return other.call && other.call->way == CallWay::kTry &&
                   other.call->made.number == SYS_futex;
          })) {
        note_change();
      }
      return start(thread, false);
    case kTried: thread.call->way = CallWay::kTry; return try_call(thread);
    case kQueued: return park_unless_signalled(thread);
    case kAnswered: wake(outcome.woken); return answer_call(thread, outcome.answer);
  }
}

void CallRunner::wake(const std::vector<FutexQueues::Waiter>& waiters) {
  for (const FutexQueues::Waiter& waiter : waiters) {
    ScheduledThread* thread = threads_.find(waiter.word.thread);
    if (thread == nullptr || thread->state != CallerState::kParked) continue;
    answer_call(*thread, waiter.result);
    thread->state = CallerState::kReady;
  }
}

void CallRunner::forget(ScheduledThread& thread) {
  futexes_.stop_waiting(thread.id);
  if (thread.call) thread.call->timeout.cancel();
}

void CallRunner::note_deaths() {
  note_change();
  wake(futexes_.wake_after_death());
}

/// For a wait that the kernel need not be asked about, until it is to fail.
void CallRunner::park_unless_signalled(ScheduledThread& thread) {
  thread.state = CallerState::kParked;
  thread.stale = false;
  if (!thread.interrupted && !is_signalled(thread)) return;
  futexes_.stop_waiting(thread.id);
  thread.interrupted = true;
  try_call(thread);
}

void CallRunner::retry(ScheduledThread& thread) {
  const CallWay way = thread.call->way;
  const bool has_missed_change = way == CallWay::kTry && thread.looked_at != changes_;
  if (!thread.interrupted && !thread.stale && !has_missed_change) return;
  if (way == CallWay::kFutex || way == CallWay::kSleep) return park_unless_signalled(thread);
  try_call(thread);
}

void CallRunner::try_call(ScheduledThread& thread) {
  const bool must_return = thread.interrupted;
  Progress progress = Progress::kTryAgain;
  while (progress == Progress::kTryAgain && thread.call->way != CallWay::kInKernel) {
    drained_in_try_ = false;
    ::ptrace(PTRACE_INTERRUPT, thread.id, 0, 0);
    if (!threads_.step(thread, PTRACE_SYSCALL)) return;
    progress = judge(thread, must_return);
  }
  if (progress != Progress::kBlocked || thread.state != CallerState::kReady) return;
  thread.state = CallerState::kParked;
  thread.looked_at = changes_;
  thread.stale = false;
}

void CallRunner::on_exit(ScheduledThread& thread) {
  judge(thread, was_interrupted(syscall_info_of(thread.id).exit.rval));
}

/// The outputs that retake reads never make a writer wait, or the order would depend on when they
/// are read. Says whether room was made since the try began.
bool CallRunner::drain_after(const OpenCall& call, std::int64_t result, bool is_short) {
  constexpr std::int64_t kBytesPerDrain = 4096;
  if (!Transfer::is_write(call.made)) return false;
  written_since_drain_ += std::max<std::int64_t>(0, result);
  if (is_short || written_since_drain_ >= kBytesPerDrain) drain();
  return drained_in_try_;
}

/// The thread is at the exit of a try. It is left there if the call is over, and else at the entry.
CallRunner::Progress CallRunner::judge(ScheduledThread& thread, bool must_return) {
  OpenCall& call = *thread.call;
  const std::int64_t result = syscall_info_of(thread.id).exit.rval;
  ++call.tries;
  if (result > 0 && call.transfer) {
    call.transfer->advance(result);
  } else if (result > 0) {
    call.transfer = Transfer::after(*thread.traced, call.made, result);
  }
  const bool backed_out = was_interrupted(result);
  const bool is_partial = result > 0 && call.transfer && !call.transfer->is_done();
  const bool is_short = backed_out || is_partial || result == -EAGAIN;
  const bool has_room = drain_after(call, result, is_short);
  if (!is_short || (result == -EAGAIN && !has_room)) return finish(thread, result);
  if (!has_room && (must_return || is_signalled(thread))) {
    // The kernel's other way to resume a call would pass the filter by.
    constexpr std::int64_t kRestartWithState = -516;
    return finish(thread, result == kRestartWithState ? kRestartUnlessHandled : result);
  }
  if (is_partial) {
    note_change();
    threads_.count_step();
  }
  if (backed_out && call.timeout_result && !call.timeout.pending()) {
    return finish(thread, *call.timeout_result);
  }
  if (backed_out && call.tries == 1 && !set_timeout(thread, result)) call.way = CallWay::kInKernel;
  enter(thread, call.transfer ? call.transfer->next() : call.made, false);
  if (thread.state != CallerState::kReady) return Progress::kFinished;
  // Over loopback the answer is there by the time that a connect has backed out.
  const bool may_be_connected = call.made.number == SYS_connect && call.tries == 1;
  return is_partial || has_room || may_be_connected || call.way == CallWay::kInKernel
             ? Progress::kTryAgain
             : Progress::kBlocked;
}

/// False where there is one that only the kernel can keep.
bool CallRunner::set_timeout(ScheduledThread& thread, std::int64_t result) {
  const auto timeout = descriptor_timeout_of(*thread.traced, thread.call->made, result);
  if (!timeout || !timeout->length) return !timeout;
  thread.call->timeout_result = timeout->result;
  thread.call->timeout = clock_.after(*timeout->length, [&thread] { thread.stale = true; });
  return true;
}

CallRunner::Progress CallRunner::finish(ScheduledThread& thread, std::int64_t result) {
  const OpenCall& call = *thread.call;
  const bool is_kernels_own = !call.transfer && !call.timeout_result && !was_interrupted(result);
  if (auto registers = is_kernels_own ? std::nullopt : Registers::load(thread.id)) {
    put_kernel_call(*registers, call.made);
    registers->set_result(call.transfer ? call.transfer->moved() : result);
    registers->store();
  }
  if (call.transfer || (result != -EAGAIN && !was_interrupted(result))) note_change();
  threads_.count_step();
  thread.call.reset();
  if (thread.request == PTRACE_SYSCALL) {
    threads_.pass_on(thread);
  } else {
    thread.stop.reset();
    thread.state = CallerState::kReady;
  }
  return Progress::kFinished;
}

void CallRunner::enter_afresh(ScheduledThread& thread) {
  const std::optional<int> stop = thread.stop;
  enter(thread, call_at_entry(thread.id), true);
  if (thread.state != CallerState::kReady) return;
  thread.stop = stop;
  thread.state = CallerState::kReported;
}

/// No signal is delivered on the way, since for the program this is still the same call.
void CallRunner::enter(ScheduledThread& thread, const KernelCall& call, bool from_entry) {
  if (auto registers = Registers::load(thread.id)) {
    put_kernel_call(*registers, call);
    if (from_entry) registers->set_call_number(-1);
    registers->repeat_call(call.number);
    registers->store();
  }
  std::optional<SignalMask> own_mask;
  for (int signal = 0;;) {
    if (!threads_.step(thread, PTRACE_CONT, signal)) return;
    const StopKind kind = kind_of_stop(*thread.stop);
    if (kind == StopKind::kFilter) break;
    // The kernel puts a signal back in its queue when it is let through but has become blocked.
    signal = kind == StopKind::kSignal ? WSTOPSIG(*thread.stop) : 0;
    if (signal == 0 || own_mask) continue;
    own_mask = blocked_signals(thread.id);
    set_blocked_signals(thread.id, ~SignalMask{0});
  }
  if (own_mask) set_blocked_signals(thread.id, *own_mask);
  thread.stop.reset();
  thread.state = CallerState::kReady;
}

}  // namespace retake::process::trace
