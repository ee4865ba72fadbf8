#include "process/trace/control/timers.h"

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "process/proc_files.h"

namespace retake::process::trace {
namespace {

/// The thread of `pid` that knows itself as `inner_id`, or 0.
pid_t thread_known_as(const Tracer& tracer, pid_t pid, pid_t inner_id) {
  for (const TracedThread* thread : tracer.threads()) {
    if (thread->process->pid == pid && inner_pid_of(thread->id) == inner_id) return thread->id;
  }
  return 0;
}

/// Sends what the kernel would for timer `id`, to `thread` alone unless that is 0.
void send_timer_signal(pid_t pid, pid_t thread, int id, const sigevent& event) {
  siginfo_t info{};
  info.si_signo = event.sigev_signo;
  info.si_code = SI_TIMER;
  info.si_timerid = id;
  info.si_value = event.sigev_value;
  if (thread != 0) {
    ::syscall(SYS_rt_tgsigqueueinfo, pid, thread, info.si_signo, &info);
  } else {
    ::syscall(SYS_rt_sigqueueinfo, pid, info.si_signo, &info);
  }
}

}  // namespace

bool VirtualTimer::set(const TracedThread& owner, const itimerspec& setting,
                       std::optional<VirtualClock::Scale> absolute_on, Nanos unit) {
  const auto first = nanos_of(setting.it_value, unit);
  const auto interval = nanos_of(setting.it_interval, unit);
  if (!first || !interval) return false;
  stop();
  interval_ = *interval;
  if (*first == 0) return true;
  const Nanos when = absolute_on ? clock_.time_at(*absolute_on, *first) : clock_.time_after(*first);
  deadline_ = clock_.add(when, owner, [this] { expire(); });
  if (deadline_->when <= clock_.now()) expire();
  return true;
}

itimerspec VirtualTimer::get(Nanos unit) const {
  // No time left would mean that the timer is off.
  const Nanos left = deadline_ ? std::max(unit, deadline_->when - clock_.now()) : 0;
  return {timespec_of(interval_, unit), timespec_of(left, unit)};
}

void VirtualTimer::stop() {
  if (deadline_) clock_.remove(*deadline_);
  deadline_.reset();
}

void VirtualTimer::expire() {
  const VirtualClock::Deadline passed = *deadline_;
  stop();
  const Nanos late = clock_.now() - passed.when;
  if (interval_ > 0) {
    deadline_ = clock_.add_again(passed, clock_.time_after(interval_ - late % interval_),
                                 [this] { expire(); });
  }
  on_expiry(interval_ > 0 ? late / interval_ + 1 : 1);
}

void set_timer_for(Call& call, VirtualTimer& timer, Address new_address, Address old_address,
                   std::optional<VirtualClock::Scale> absolute_on, Nanos unit) {
  const auto setting = new_address != 0 ? call.thread.read<itimerspec>(new_address) : itimerspec{};
  const itimerspec old = timer.get(unit);
  if (!setting) {
    call.answer = -EFAULT;
  } else if (!timer.set(call.thread, *setting, absolute_on, unit)) {
    call.answer = -EINVAL;
  } else {
    call.answer = old_address == 0 || call.thread.write(old_address, old) ? 0 : -EFAULT;
  }
}

void get_timer_for(Call& call, const VirtualTimer& timer, Address address, Nanos unit) {
  call.answer = call.thread.write(address, timer.get(unit)) ? 0 : -EFAULT;
}

SignalTimers::SignalTimers(Tracer& tracer, VirtualClock& clock) : tracer_(tracer), clock_(clock) {
  tracer.observe(*this);
  trap_alarms();
  trap_posix_timers();
}

VirtualTimer& SignalTimers::alarm_of(const TracedThread& thread) {
  const pid_t pid = thread.process->pid;
  VirtualTimer& timer = timers_.try_emplace({pid, kAlarm}, clock_).first->second.schedule;
  timer.on_expiry = [pid](std::int64_t) { ::kill(pid, SIGALRM); };
  return timer;
}

void SignalTimers::note_cpu_timer() {
  if (!clock_.has_real_date())
    tracer_.note_gap({Gap::Scope::kClock, "a timer ran on real CPU time", false});
}

void SignalTimers::trap_alarms() {
  tracer_.trap("alarm", [this](Call& call) {
    VirtualTimer& timer = alarm_of(call.thread);
    const timespec left = timer.get().it_value;
    const bool rounds_up = left.tv_nsec >= kSecond / 2 || (left.tv_sec == 0 && left.tv_nsec > 0);
    timer.set(call.thread, {{}, {static_cast<unsigned>(call[0]), 0}}, std::nullopt);
    call.answer = left.tv_sec + (rounds_up ? 1 : 0);
  });
  tracer_.trap("setitimer", [this](Call& call) {
    if (call.integer(0) != ITIMER_REAL) return note_cpu_timer();
    set_timer_for(call, alarm_of(call.thread), call[1], call[2], std::nullopt, kMicrosecond);
  });
  tracer_.trap(
      "getitimer",
      [this](Call& call) { get_timer_for(call, alarm_of(call.thread), call[1], kMicrosecond); },
      {argument_is(0, ITIMER_REAL)});
}

SignalTimers::Timer* SignalTimers::posix_timer_of(const Call& call) {
  const auto found = timers_.find({call.thread.process->pid, call.integer(0)});
  return found != timers_.end() && call.integer(0) != kAlarm ? &found->second : nullptr;
}

/// The kernel's timer is made, so that it checks the call and picks the id, but is never set.
void SignalTimers::trap_posix_timers() {
  tracer_.trap("timer_create", [this](Call& call) { on_create(call); });
  tracer_.trap("timer_settime", [this](Call& call) {
    Timer* timer = posix_timer_of(call);
    if (timer == nullptr || call[2] == 0) return;
    const auto scale = (call[1] & TIMER_ABSTIME) != 0 ? std::optional(timer->scale) : std::nullopt;
    set_timer_for(call, timer->schedule, call[2], call[3], scale);
  });
  tracer_.trap("timer_gettime", [this](Call& call) {
    if (const Timer* timer = posix_timer_of(call)) get_timer_for(call, timer->schedule, call[1]);
  });
  tracer_.trap("timer_delete", [this](Call& call) {
    if (posix_timer_of(call) != nullptr) timers_.erase({call.thread.process->pid, call.integer(0)});
  });
}

void SignalTimers::on_create(Call& call) {
  const VirtualClock::Scale scale = VirtualClock::scale_of(call.integer(0));
  if (scale == VirtualClock::Scale::kCpu) return note_cpu_timer();
  const auto given = call[1] != 0 ? call.thread.read<sigevent>(call[1]) : std::nullopt;
  call.then([this, scale, given, id_address = call[2]](CallReturn& outcome) {
    const bool is_made = outcome.result == 0 && !outcome.unseen;
    const auto id = is_made ? outcome.thread.read<int>(id_address) : std::nullopt;
    if (!id) return;
    sigevent event{};
    event.sigev_value.sival_int = *id;
    event.sigev_signo = SIGALRM;
    event = given.value_or(event);
    const pid_t pid = outcome.thread.process->pid;
    const pid_t thread = event.sigev_notify == SIGEV_THREAD_ID
                             ? thread_known_as(tracer_, pid, event._sigev_un._tid)
                             : 0;
    Timer& timer = timers_.try_emplace({pid, *id}, clock_).first->second;
    timer.scale = scale;
    timer.schedule.on_expiry = [pid, thread, id, event](std::int64_t) {
      if (event.sigev_notify != SIGEV_NONE) send_timer_signal(pid, thread, *id, event);
    };
  });
}

void SignalTimers::erase_from(pid_t pid, int first_id) {
  timers_.erase(timers_.lower_bound({pid, first_id}), timers_.upper_bound({pid, INT32_MAX}));
}

void SignalTimers::on_exec(TracedThread& thread, StartStack*) { erase_from(thread.id, 0); }
void SignalTimers::on_end(TracedThread& thread, int) { erase_from(thread.id, kAlarm); }

}  // namespace retake::process::trace
