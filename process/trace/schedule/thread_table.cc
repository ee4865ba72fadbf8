#include "process/trace/schedule/thread_table.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/os/task_stat.h"
#include "process/trace/cycle_counter_trap.h"

namespace retake::process::trace {
namespace {

using ThreadState = ScheduledThread::State;

/// SIGKILL ends a tracing stop, and ptrace refuses the thread from the moment it is sent.
bool is_being_killed(pid_t thread) {
  unsigned long message = 0;
  return ::ptrace(PTRACE_GETEVENTMSG, thread, 0, &message) != 0;
}

}  // namespace

StopKind kind_of_stop(int status) {
  constexpr int kCallEdgeSignal = SIGTRAP | 0x80;
  const int signal = WSTOPSIG(status);
  switch (status >> 16) {
    case 0: return signal == kCallEdgeSignal ? StopKind::kCallEdge : StopKind::kSignal;
    case PTRACE_EVENT_SECCOMP: return StopKind::kFilter;
    case PTRACE_EVENT_STOP: return signal == SIGTRAP ? StopKind::kTrap : StopKind::kOther;
    default: return StopKind::kOther;
  }
}

ScheduledThread* ThreadTable::find(pid_t id) const {
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? found->second : nullptr;
}

ScheduledThread& ThreadTable::add(const TracedThread& traced) {
  unsettle();
  ScheduledThread& thread = threads_.emplace_back();
  thread.id = traced.id;
  thread.pid = traced.process->pid;
  thread.traced = &traced;
  return *(by_id_[thread.id] = &thread);
}

void ThreadTable::mark_ended(ScheduledThread& thread) {
  thread.state = ThreadState::kEnded;
  thread.traced = nullptr;
  thread.stop.reset();
  by_id_.erase(thread.id);
  if (thread.id == thread.pid) ended_processes_.push_back(thread.pid);
  has_deaths_ = true;
  count_step();
  unsettle();
}

void ThreadTable::note_zombie(ScheduledThread& thread) {
  thread.state = ThreadState::kZombie;
  has_deaths_ = true;
  unsettle();
}

std::vector<pid_t> ThreadTable::sweep() {
  std::vector<pid_t> ended;
  threads_.remove_if([&](const ScheduledThread& thread) {
    if (thread.state == ThreadState::kEnded) ended.push_back(thread.id);
    return thread.state == ThreadState::kEnded;
  });
  return ended;
}

bool ThreadTable::take_report(int flags) {
  int status = 0;
  const pid_t id = ::waitpid(-1, &status, flags);
  if (id <= 0) return false;
  ScheduledThread* thread = find(id);
  // An exec may come under the id of a thread that it has replaced.
  if (thread == nullptr || !WIFSTOPPED(status) || status >> 16 == PTRACE_EVENT_EXEC) {
    tracer_.dispatch(id, status);
    return true;
  }
  if (thread->state != ThreadState::kRunning) unsettle();
  thread->state = ThreadState::kReported;
  thread->stop = status;
  thread->interrupted = false;
  return true;
}

bool ThreadTable::collect() {
  bool any = false;
  while (take_report(WNOHANG)) any = true;
  return any;
}

bool ThreadTable::await_any(Nanos patience) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  const timespec timeout{patience / kSecond, patience % kSecond};
  while (!take_report(WNOHANG)) {
    if (::sigtimedwait(&children, nullptr, &timeout) < 0) return false;
  }
  return true;
}

bool ThreadTable::await(ScheduledThread& thread) {
  thread.stop.reset();
  thread.state = ThreadState::kRunning;
  while (thread.state == ThreadState::kRunning) {
    if (!take_report(0) && errno != EINTR) return false;
  }
  return thread.stop.has_value();
}

bool ThreadTable::step(ScheduledThread& thread, __ptrace_request request, int signal) {
  cpu_.bring(thread);
  ::ptrace(request, thread.id, 0, signal);
  return await(thread);
}

bool ThreadTable::stop(ScheduledThread& thread) {
  ::ptrace(PTRACE_INTERRUPT, thread.id, 0, 0);
  return await(thread);
}

void ThreadTable::release(ScheduledThread& thread, __ptrace_request request) {
  cpu_.bring(thread);
  if (thread.interrupted) ::ptrace(PTRACE_INTERRUPT, thread.id, 0, 0);
  ::ptrace(request, thread.id, 0, std::exchange(thread.signal, 0));
  thread.state = ThreadState::kRunning;
}

void ThreadTable::pass_on(ScheduledThread& thread) {
  thread.state = ThreadState::kAwaited;
  tracer_.dispatch(thread.id, *std::exchange(thread.stop, std::nullopt));
  if (thread.state != ThreadState::kReady) unsettle();
}

bool ThreadTable::is_moving(ScheduledThread& thread) {
  const auto is_sibling = [&](const ScheduledThread& other) {
    return other.pid == thread.pid && &other != &thread && other.state != ThreadState::kEnded;
  };
  if (thread.is_held() && is_being_killed(thread.id)) thread.state = ThreadState::kAwaited;
  if (thread.state == ThreadState::kZombie) return std::none_of(begin(), end(), is_sibling);
  if (thread.state != ThreadState::kInKernel) return thread.state == ThreadState::kAwaited;
  const char state = kernel_state_of(thread.id);
  return state != 'S' && state != 't';
}

/// The reaper is not scheduled, so a process is let vanish before `kill -0` can ask for it.
bool ThreadTable::awaits_outer_parent() {
  std::erase_if(ended_processes_, [this](pid_t pid) {
    const auto stat = by_id_.empty() ? std::nullopt : task_stat_of(pid);
    return !stat || stat->state != 'Z' || by_id_.contains(stat->parent);
  });
  return !ended_processes_.empty();
}

bool ThreadTable::settle(Nanos until) {
  constexpr Nanos kLookAgain = 100 * kMicrosecond;
  for (;;) {
    // The look comes first: a thread that it finds stopped has its report waiting by then.
    const bool moves =
        std::any_of(begin(), end(), [this](ScheduledThread& thread) { return is_moving(thread); });
    if (collect()) continue;
    if (!moves && !awaits_outer_parent()) break;
    if (!await_any(kLookAgain) && kernel_now() >= until) return false;
  }
  is_settled_ = std::none_of(begin(), end(), [](const ScheduledThread& thread) {
    return thread.state == ThreadState::kInKernel;
  });
  return true;
}

}  // namespace retake::process::trace
