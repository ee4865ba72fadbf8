#include "process/trace/control/waits.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>

#include "process/trace/start_stack.h"

namespace retake::process::trace {
namespace {

using TimeoutForm = Waits::Timeout::Form;
using TimeoutKind = Waits::Timeout::Kind;
using WaitScale = VirtualClock::Scale;

Nanos unit_of(const Waits::Timeout& timeout) {
  return timeout.form == TimeoutForm::kTimeval ? kMicrosecond : 1;
}

/// An interrupted select leaves its sets as they were; one that timed out has emptied them.
void empty_select_sets(const TracedThread& thread, const Call::Arguments& arguments) {
  constexpr size_t kMostDescriptors = 1 << 20;
  const size_t count = std::min<size_t>(static_cast<unsigned>(arguments[0]), kMostDescriptors);
  const std::vector<std::uint64_t> zeros((count + 63) / 64);
  for (const Address set : {arguments[1], arguments[2], arguments[3]}) {
    if (set != 0) thread.write_bytes(set, zeros.data(), zeros.size() * sizeof zeros[0]);
  }
}

}  // namespace

Waits::Waits(Tracer& tracer, VirtualClock& clock, ClockReaders& reads)
    : tracer_(tracer), clock_(clock), reads_(reads) {
  tracer.observe(*this);
  trap_sleeps();
  trap_polls();
  trap_locks();
  if (clock.has_real_date()) return;
  const auto on_socket_timeout = [&tracer](Call& call) {
    const timespec given = call.thread.read<timespec>(call[3]).value_or(timespec{});
    if (given.tv_sec == 0 && given.tv_nsec == 0) return;
    tracer.note_gap({Gap::Scope::kClock, "a socket's own time-out ran on real time", false});
  };
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    tracer.trap("setsockopt", on_socket_timeout,
                {argument_is(1, SOL_SOCKET), argument_is(2, option)});
  }
}

void Waits::trap_sleeps() {
  tracer_.trap("nanosleep", [this](Call& call) {
    wait(call, {.argument = 0, .time_left = call[1], .kind = TimeoutKind::kSleep});
  });
  tracer_.trap("clock_nanosleep", [this](Call& call) {
    const WaitScale scale = VirtualClock::scale_of(call.integer(0));
    if (scale == WaitScale::kCpu || scale == WaitScale::kUnknown) return;
    if ((call[1] & TIMER_ABSTIME) != 0) {
      wait(call, {.argument = 2, .absolute_on = scale, .kind = TimeoutKind::kSleep});
    } else {
      wait(call, {.argument = 2, .time_left = call[3], .kind = TimeoutKind::kSleep});
    }
  });
}

void Waits::trap_polls() {
  const auto trap = [this](const char* name, Timeout timeout, bool reports_time_left = false) {
    const auto handler = [this, timeout, reports_time_left](Call& call) {
      Timeout own = timeout;
      if (reports_time_left) own.time_left = call[timeout.argument];
      wait(call, own);
    };
    tracer_.trap(name, handler, {argument_is_set(timeout.argument)});
  };
  trap("poll", {2, TimeoutForm::kMilliseconds});
  trap("epoll_wait", {3, TimeoutForm::kMilliseconds});
  trap("epoll_pwait", {3, TimeoutForm::kMilliseconds});
  trap("epoll_pwait2", {3});
  trap("ppoll", {2}, true);
  trap("select", {.argument = 4, .form = TimeoutForm::kTimeval, .kind = TimeoutKind::kSelect},
       true);
  trap("pselect6", {.argument = 4, .kind = TimeoutKind::kSelect}, true);
  trap("io_getevents", {4});
  trap("rt_sigtimedwait", {.argument = 2, .result = -EAGAIN});
  trap("semtimedop", {.argument = 3, .result = -EAGAIN});
  for (const char* name : {"mq_timedsend", "mq_timedreceive"}) {
    trap(name, {.argument = 4, .result = -ETIMEDOUT, .absolute_on = WaitScale::kRealtime});
  }
}

void Waits::trap_locks() {
  constexpr int kLockPi2 = 13;  // Newer than some distributions' headers.
  for (const int command :
       {FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAIT_REQUEUE_PI, FUTEX_LOCK_PI, kLockPi2}) {
    const auto handler = [this, command](Call& call) {
      const bool is_realtime = command == FUTEX_LOCK_PI || (call[1] & FUTEX_CLOCK_REALTIME) != 0;
      Timeout timeout{.argument = 3, .result = -ETIMEDOUT};
      if (command != FUTEX_WAIT) {
        timeout.absolute_on = is_realtime ? WaitScale::kRealtime : WaitScale::kMonotonic;
      }
      wait(call, timeout);
    };
    tracer_.trap("futex", handler, {argument_is(1, command, FUTEX_CMD_MASK), argument_is_set(3)});
  }
  for (const auto& [name, index] : {std::pair("futex_waitv", 3U), std::pair("futex_wait", 4U)}) {
    const auto handler = [this, argument = index](Call& call) {
      const WaitScale scale = VirtualClock::scale_of(call.integer(argument + 1));
      wait(call, {.argument = argument, .result = -ETIMEDOUT, .absolute_on = scale});
    };
    tracer_.trap(name, handler, {argument_is_set(index)});
  }
}

/// Nothing where the kernel can be left to it: the call does not wait, or will fail.
std::optional<Nanos> Waits::deadline_of(const Call& call, const Timeout& timeout) {
  if (const auto node = interrupted_.extract(call.thread.id)) {
    const Interrupted& earlier = node.mapped();
    if (earlier.number == call.number && earlier.arguments == call.arguments &&
        earlier.stack_pointer == call.stack_pointer) {
      return earlier.when;
    }
  }
  if (timeout.form == TimeoutForm::kMilliseconds) {
    const int count = call.integer(timeout.argument);
    if (count < 0) reads_.note_wait(call.thread);
    return count > 0 ? std::optional(clock_.time_after(count * kMillisecond)) : std::nullopt;
  }
  auto given = call.thread.read<timespec>(call[timeout.argument]);
  if (given && timeout.form == TimeoutForm::kTimeval && given->tv_sec < INT32_MAX) {
    constexpr Nanos kMicrosecondsPerSecond = kSecond / kMicrosecond;  // select takes any number.
    given = timespec{given->tv_sec + given->tv_nsec / kMicrosecondsPerSecond,
                     given->tv_nsec % kMicrosecondsPerSecond};
  }
  const auto time = given ? nanos_of(*given, unit_of(timeout)) : std::nullopt;
  if (time && timeout.absolute_on == WaitScale::kMonotonic && *time != VirtualClock::kNever)
    return clock_.time_at(WaitScale::kMonotonic, *time - reads_.skew_of(call.thread));
  if (time && timeout.absolute_on) return clock_.time_at(*timeout.absolute_on, *time);
  return time && *time > 0 ? std::optional(clock_.time_after(*time)) : std::nullopt;
}

void Waits::hand_back() {
  for (const pid_t thread : waiting_) tracer_.interrupt(thread);
}

void Waits::wait(Call& call, const Timeout& timeout) {
  if (clock_.offset()) return;
  const auto when = deadline_of(call, timeout);
  if (!when) return;
  const bool in_milliseconds = timeout.form == TimeoutForm::kMilliseconds;
  std::uint64_t& argument = call.new_arguments[timeout.argument];
  if (*when <= clock_.now()) {
    argument = in_milliseconds ? 0 : call.thread.process->scratch + offsetof(Scratch, zero_time);
    if (timeout.time_left != 0) call.thread.write(timeout.time_left, timespec{});
    return;
  }
  argument = in_milliseconds ? ~std::uint64_t{0} : 0;
  if (timeout.kind == TimeoutKind::kSleep) {
#ifdef SYS_pause
    call.new_number = SYS_pause;
#else
    call.new_number = SYS_ppoll;
    call.new_arguments = {};
#endif
  }
  reads_.note_wait(call.thread);

  const auto expired = std::make_shared<bool>(false);
  const auto expire = [this, expired, id = call.thread.id] {
    *expired = true;
    tracer_.interrupt(id);
  };
  const bool brief = timeout.kind == TimeoutKind::kSleep && !timeout.absolute_on &&
                     *when - clock_.now() < kMillisecond;
  const auto deadline = clock_.add(*when, call.thread, expire, brief);
  waiting_.insert(call.thread.id);
  const Interrupted again{call.number, call.arguments, call.stack_pointer, *when};
  call.then([this, timeout, expired, deadline, again](CallReturn& outcome) {
    clock_.remove(deadline);
    waiting_.erase(deadline.owner);
    if (outcome.died) return;
    const bool slept_out = timeout.kind == TimeoutKind::kSleep && *expired;
    if (timeout.time_left != 0 && again.when != VirtualClock::kNever && !slept_out) {
      const Nanos left = std::max<Nanos>(0, again.when - clock_.now());
      outcome.thread.write(timeout.time_left, timespec_of(left, unit_of(timeout)));
    }
    if (!was_interrupted(outcome.result)) return;
    if (*expired) {
      outcome.result = timeout.result;
      if (timeout.kind == TimeoutKind::kSelect) empty_select_sets(outcome.thread, again.arguments);
      return;
    }
    // The kernel's own way to resume a timed call would pass the filter by.
    if (outcome.result != kRestartAlways) outcome.result = kRestartUnlessHandled;
    interrupted_[outcome.thread.id] = again;
  });
}

/// After a handler the call fails with EINTR, and the next one like it is a new wait.
bool Waits::on_signal(TracedThread& thread, int signal) {
  if (interrupted_.contains(thread.id) &&
      thread.disposition(signal) == TracedThread::Disposition::kCatch) {
    interrupted_.erase(thread.id);
  }
  return false;
}

void Waits::on_exec(TracedThread& thread, StartStack*) { interrupted_.erase(thread.id); }
void Waits::on_end(TracedThread& thread, int) { interrupted_.erase(thread.id); }

}  // namespace retake::process::trace
