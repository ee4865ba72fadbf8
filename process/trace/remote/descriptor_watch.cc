#include "process/trace/remote/descriptor_watch.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

namespace retake::process::trace {

DescriptorWatch::DescriptorWatch(Tracer& tracer, FilterCompiler compile)
    : tracer_(tracer), compile_(std::move(compile)) {
  tracer.observe(*this);
}

std::vector<SyscallRule> DescriptorWatch::rules_for(int fd) {
  const SyscallRule::Condition is_first = argument_is(0, fd);
  std::vector<SyscallRule> rules{{"fcntl", {is_first, argument_is(1, F_DUPFD)}},
                                 {"fcntl", {is_first, argument_is(1, F_DUPFD_CLOEXEC)}},
                                 {"ioctl", {is_first, argument_is(1, TIOCGPTN)}},
                                 {"splice", {argument_is(2, fd)}}};
  for (const char* name : {"write", "writev", "sendto", "sendfile", "dup", "dup2", "dup3"}) {
    rules.push_back({name, {is_first}});
  }
  return rules;
}

void DescriptorWatch::watch(const TracedThread& thread, int fd, StillWanted still_wanted) {
  if (thread.handed_over) return;  // All its calls that have a handler are notified.
  Watched& watched = processes_[thread.process->pid];
  if (watched.filtered.contains(fd)) return;
  watched.stepped[fd] = std::move(still_wanted);
  if (fd == STDOUT_FILENO && !std::exchange(watched.redirected_stdout, true)) watched.steps = 0;
  thread.process->stepped = true;
  // The other threads are running, and would be stepped only from their next stop on.
  const auto threads = tracer_.threads();
  if (std::any_of(threads.begin(), threads.end(), [&](const TracedThread* other) {
        return other->process == thread.process && other->id != thread.id;
      })) {
    tracer_.at_rest(thread, [this](TracedThread* resting) {
      if (resting != nullptr) add_filter(*resting);
    });
  }
}

void DescriptorWatch::on_step(Call& call) {
  const TracedThread& thread = call.thread;
  constexpr int kMostSteps = 20;
  constexpr int kMostStepsForStdout = 2000;
  const auto found = processes_.find(thread.process->pid);
  if (found == processes_.end()) return;
  Watched& watched = found->second;
  std::erase_if(watched.stepped, [&](const auto& one) { return !one.second(thread, one.first); });
  if (watched.redirected_stdout && !watched.stepped.contains(STDOUT_FILENO)) {
    watched.redirected_stdout = false;
    watched.steps = 0;
  }
  thread.process->stepped = !watched.stepped.empty();
  if (watched.stepped.empty() || watched.takes_no_filter || thread.process->has_own_filter) return;
  if (thread.process->unfiltered) return;
  if (++watched.steps <= (watched.redirected_stdout ? kMostStepsForStdout : kMostSteps)) return;
  watched.steps = 0;
  call.again = true;
  tracer_.at_rest(thread, [this](TracedThread* resting) {
    if (resting != nullptr) add_filter(*resting);
  });
}

void DescriptorWatch::add_filter(const TracedThread& thread) {
  Watched& watched = processes_[thread.process->pid];
  if (watched.stepped.empty() || watched.takes_no_filter || thread.process->unfiltered) return;
  std::vector<SyscallRule> rules;
  for (const auto& one : watched.stepped) {
    for (SyscallRule& rule : rules_for(one.first)) rules.push_back(std::move(rule));
  }
  // A filter of the program's own may kill it for a call that it never makes.
  watched.takes_no_filter = thread.process->has_own_filter ||
                            RemoteCalls(thread).load_filter(compile_(rules, SECCOMP_RET_TRACE),
                                                            SECCOMP_FILTER_FLAG_TSYNC) != 0;
  if (watched.takes_no_filter) {
    for (const TracedThread* other : tracer_.threads()) {
      if (other->process == thread.process && other->id != thread.id) tracer_.interrupt(other->id);
    }
    return;
  }
  for (const auto& one : std::exchange(watched.stepped, {})) watched.filtered.insert(one.first);
  thread.process->stepped = false;
}

void DescriptorWatch::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) {
  if (parent == nullptr || birth == CloneKind::kThread) return;
  const auto found = processes_.find(parent->process->pid);
  if (found != processes_.end()) processes_[thread.id] = Watched(found->second);
}

void DescriptorWatch::on_exec(TracedThread& thread, StartStack*) {
  const auto found = processes_.find(thread.id);
  if (found != processes_.end()) found->second.redirected_stdout = false;
}

void DescriptorWatch::on_end(TracedThread& thread, int) { processes_.erase(thread.id); }

}  // namespace retake::process::trace
