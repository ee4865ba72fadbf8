#include "process/trace/control/timer_files.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/text.h"
#include "process/proc_files.h"

namespace retake::process::trace {
namespace {

Fd copy_descriptor_of(pid_t pid, int fd) {
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  return process ? Fd(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0))) : Fd();
}

/// 0 for a timer that has no number yet, and -1 for what is no timer.
time_t timer_number_of(const Fd& file) {
  itimerspec setting{};
  return file && ::timerfd_gettime(file.get(), &setting) == 0 ? setting.it_interval.tv_sec : -1;
}

std::int64_t timer_field_of(const Fd& file, std::string_view name) {
  const std::string text = read_file(format("/proc/self/fdinfo/{}", file.get())).value_or("");
  return proc_field(text, name).value_or(0);
}

void add_expiries(const Fd& file, time_t number, std::int64_t count) {
  constexpr auto kSetTicks = _IOW('T', 0, std::uint64_t);  // Its header clashes with fcntl.h.
  const std::uint64_t ticks = timer_field_of(file, "ticks") + count;
  if (::ioctl(file.get(), kSetTicks, &ticks) == 0) return;
  // A kernel without checkpoints can only let the timer run out, which counts as one expiry.
  const itimerspec at_once{{number, 0}, {0, 1}};
  ::timerfd_settime(file.get(), 0, &at_once, nullptr);
  pollfd expiry{file.get(), POLLIN};
  ::poll(&expiry, 1, 1);
}

}  // namespace

TimerFiles::TimerFiles(Tracer& tracer, VirtualClock& clock) : tracer_(tracer), clock_(clock) {
  tracer.trap("timerfd_settime", [this](Call& call) { on_set(call); });
  tracer.trap("timerfd_gettime", [this](Call& call) {
    const auto found = timers_.find(
        timer_number_of(copy_descriptor_of(call.thread.process->pid, call.integer(0))));
    if (found != timers_.end()) get_timer_for(call, found->second.schedule, call[1]);
  });
}

void TimerFiles::on_set(Call& call) {
  constexpr time_t kFirstNumber = 1'000'000'000;  // As an interval, too long ever to pass.
  const pid_t pid = call.thread.process->pid;
  const Fd file = copy_descriptor_of(pid, call.integer(0));
  if (!file && errno != EBADF && errno != ESRCH) {
    if (on_out_of_reach) return on_out_of_reach();
    tracer_.note_gap(
        {Gap::Scope::kClock, "a timerfd ran on real time, because this host forbids pidfd_getfd"});
  }
  time_t number = timer_number_of(file);
  if (number < 0 || call[2] == 0) return;
  if (!timers_.contains(number)) number = kFirstNumber + static_cast<time_t>(timers_.size());
  const itimerspec off{{number, 0}, {}};
  ::timerfd_settime(file.get(), 0, &off, nullptr);

  Timer& timer = timers_.try_emplace(number, clock_).first->second;
  timer.pid = pid;
  timer.fd = call.integer(0);
  timer.schedule.on_expiry = [this, number](std::int64_t count) { expire(number, count); };
  std::optional<VirtualClock::Scale> absolute_on;
  if ((call[1] & TFD_TIMER_ABSTIME) != 0) {
    absolute_on = VirtualClock::scale_of(static_cast<int>(timer_field_of(file, "clockid")));
  }
  set_timer_for(call, timer.schedule, call[2], call[3], absolute_on);
}

void TimerFiles::expire(time_t number, std::int64_t count) {
  Timer& timer = timers_.at(number);
  if (const Fd file = find_file(number, timer)) return add_expiries(file, number, count);
  timer.schedule.stop();
}

Fd TimerFiles::find_file(time_t number, Timer& timer) const {
  if (Fd file = copy_descriptor_of(timer.pid, timer.fd); timer_number_of(file) == number)
    return file;
  for (const TracedThread* thread : tracer_.threads()) {
    if (thread->id != thread->process->pid) continue;
    for (const std::string& name :
         list_folder(thread->proc_path("fd")).value_or(std::vector<std::string>{})) {
      timer.pid = thread->id;
      timer.fd = static_cast<int>(parse_integer(name).value_or(-1));
      Fd file = copy_descriptor_of(timer.pid, timer.fd);
      if (timer_number_of(file) == number) return file;
    }
  }
  return {};
}

}  // namespace retake::process::trace
