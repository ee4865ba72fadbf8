#include "process/trace/remote/late_filter.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

namespace retake::process::trace {

LateFilter::LateFilter(Tracer& tracer, FileView& view, FilterCompiler compile)
    : tracer_(tracer), view_(view), compile_(std::move(compile)) {
  tracer.observe(*this);
  tracer.trap("execve", [this](Call& call) {
    if (call.thread.process->unfiltered || !runs_privileged_program(call)) return;
    tracer_.give_up({call.thread.process->command,
                     "it started a setuid program, which that late in a process gets its "
                     "privileges only with `observe: sample`"});
  });
}

bool LateFilter::runs_privileged_program(const Call& call) {
  const auto written = call.thread.read_path(call[0]);
  const std::string path = written ? view_.resolve(call.thread, AT_FDCWD, *written, true) : "";
  const auto file = view_.status(path);
  return file && (((file->st_mode & S_ISUID) != 0 && file->st_uid != ::geteuid()) ||
                  ((file->st_mode & S_ISGID) != 0 && file->st_gid != ::getegid()) ||
                  ::getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

void LateFilter::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind) {
  if (parent != nullptr) return;
  thread.process->unfiltered = true;
  tracer_.interrupt(thread.id);  // It is running, and is stepped from its first stop on.
}

void LateFilter::on_step(Call& call) {
  constexpr int kMostSteps = 10'000;
  if (!call.thread.process->unfiltered) return;
  if (call.number == exec_number_ && runs_privileged_program(call)) {
    const std::vector<std::string> program{call.thread.read_path(call[0]).value_or("")};
    tracer_.give_up(
        {std::make_shared<const std::vector<std::string>>(program), "it is a setuid program"});
    call.again = true;
    tracer_.announce_handover(call.thread);
    tracer_.at_rest(call.thread, [this](TracedThread* thread) {
      if (thread != nullptr) tracer_.release(*thread);
    });
  } else if (++steps_[call.thread.process->pid] == kMostSteps &&
             !call.thread.process->has_own_filter) {
    call.again = true;
    tracer_.at_rest(call.thread, [this](TracedThread* thread) {
      if (thread != nullptr) add_filter(*thread);
    });
  }
}

void LateFilter::add_filter(const TracedThread& thread) {
  std::vector<SyscallRule> rules = tracer_.rules();
  std::erase_if(rules, [](const SyscallRule& rule) { return rule.refuse_with != 0; });
  RemoteCalls remote(thread);
  remote.call("prctl", {PR_SET_NO_NEW_PRIVS, 1});
  thread.process->unfiltered =
      remote.load_filter(compile_(rules, SECCOMP_RET_TRACE), SECCOMP_FILTER_FLAG_TSYNC) != 0;
}

void LateFilter::on_end(TracedThread& thread, int) { steps_.erase(thread.id); }

}  // namespace retake::process::trace
