#include "process/trace/escape_guards.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include <algorithm>

#include "process/trace/arch.h"

namespace retake::process::trace {
namespace {

/// Of two filters that stop a call for the tracer, the kernel passes on the data of the newer. Such
/// a filter would therefore erase the sandbox's refusals.
void refuse_filter_that_traces(Call& call) {
  const auto header = call.thread.read<sock_fprog>(call[2]);
  if (!header) return;
  std::vector<sock_filter> code(header->len);
  const auto may_trace = [](const sock_filter& step) {
    return BPF_CLASS(step.code) == BPF_RET &&
           (BPF_RVAL(step.code) != BPF_K ||
            (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_TRACE);
  };
  if (!call.thread.read_bytes(reinterpret_cast<Address>(header->filter), code.data(),
                              code.size() * sizeof(sock_filter)) ||
      std::any_of(code.begin(), code.end(), may_trace)) {
    call.answer = -EINVAL;
  }
}

}  // namespace

EscapeGuards::EscapeGuards(Tracer& tracer, bool untrusted) : tracer_(tracer) {
  tracer.observe(*this);
  keep_memory_open();
  const auto note_filter = [](Call& call) {
    // Without a program, the call only asks what the kernel can do.
    if (call[2] != 0) call.thread.process->has_own_filter = true;
  };
  tracer.trap("prctl", note_filter, {argument_is(0, PR_SET_SECCOMP)});
  tracer.trap("seccomp", note_filter, {argument_is(0, SECCOMP_SET_MODE_FILTER)});
  if (!tracer.is_required()) return;
  // A ring's work makes no system calls, and the flags of clone3 are out of a filter's sight.
  // Programs take ENOSYS for an older kernel.
  for (const char* name : {"io_uring_setup", "io_uring_enter", "io_uring_register", "clone3"}) {
    tracer.refuse(name, ENOSYS);
  }
  tracer.trap("ptrace", [&tracer](Call& call) {
    call.answer = -EPERM;
    if (call[0] != PTRACE_TRACEME && call[0] != PTRACE_ATTACH && call[0] != PTRACE_SEIZE) return;
    tracer.give_up(
        {call.thread.process->command,
         "it uses ptrace itself, as debuggers do, and a process can have only one tracer",
         "Run the program without the debugger"});
  });
  const auto on_untraced_clone = [&tracer](Call& call) {
    call.answer = -EPERM;
    tracer.give_up({call.thread.process->command,
                    "it starts a helper that evades tracing, as LeakSanitizer does",
                    "Add `ASAN_OPTIONS: detect_leaks=0` (or LSAN_OPTIONS) to `environment`"});
  };
  tracer.trap("clone", on_untraced_clone, {argument_has(0, CLONE_UNTRACED)});
  guard_filters(untrusted);
}

void EscapeGuards::guard_filters(bool untrusted) {
  // Another thread could change a filter between its check and its loading.
  const auto check = [untrusted](Call& call) {
    if (untrusted) call.answer = -EINVAL;
    if (!untrusted) refuse_filter_that_traces(call);
  };
  tracer_.trap("prctl", check, {argument_is(0, PR_SET_SECCOMP)});
  tracer_.trap("seccomp",
               [check](Call& call) {
                 check(call);
                 // A notification outranks a stop, and its listener can let the call run.
                 if ((call[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0) call.answer = -EINVAL;
               },
               {argument_is(0, SECCOMP_SET_MODE_FILTER)});
}

/// The memory of a process that is not dumpable is closed even to its tracer.
void EscapeGuards::keep_memory_open() {
  const auto on_set = [this](Call& call) {
    if (call[1] == 0) {
      undumpable_.insert(call.thread.process->pid);
      call.answer = 0;
    } else if (call[1] == 1) {
      undumpable_.erase(call.thread.process->pid);
    }
  };
  const auto on_get = [this](Call& call) {
    if (undumpable_.contains(call.thread.process->pid)) call.answer = 0;
  };
  tracer_.trap("prctl", on_set, {argument_is(0, PR_SET_DUMPABLE)});
  tracer_.trap("prctl", on_get, {argument_is(0, PR_GET_DUMPABLE)});
}

void EscapeGuards::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind) {
  if (parent != nullptr && undumpable_.contains(parent->process->pid)) {
    undumpable_.insert(thread.process->pid);
  }
}

void EscapeGuards::on_exec(TracedThread& thread, StartStack* stack) {
  undumpable_.erase(thread.id);
  if (stack != nullptr) return;
  if (!tracer_.is_required() && !Registers::load(thread.id)) return;  // It is a 32-bit program.
  tracer_.give_up(
      {thread.process->command,
       "its memory is closed to retake, as happens when its file may be run but not read",
       "Make the file readable"});
}

void EscapeGuards::on_end(TracedThread& thread, int) { undumpable_.erase(thread.id); }

}  // namespace retake::process::trace
