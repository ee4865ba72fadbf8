#include "process/trace/remote/remote_calls.h"

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/os/files.h"
#include "base/os/task_stat.h"
#include "base/text.h"

namespace retake::process::trace {
namespace {

/// The kernel takes no filter of more than 32 KB.
constexpr size_t kRemoteMemorySize = 64 << 10;

/// Every vDSO has the instruction, for the clocks that it cannot read by itself.
Address find_call_instruction(const TracedThread& thread) {
  const std::string maps = read_file(thread.proc_path("maps")).value_or("");
  const size_t name = maps.rfind(" [vdso]\n");
  if (name == std::string::npos) return 0;
  const std::string_view line = std::string_view(maps).substr(maps.rfind('\n', name) + 1);
  const auto ends = split(line.substr(0, line.find(' ')), '-');
  const Address start = parse_integer(ends.front(), 16).value_or(0);
  std::string code(parse_integer(ends.back(), 16).value_or(start) - start, '\0');
  code.resize(thread.read_some(start, code.data(), code.size()));
  const size_t offset = code.find(call_instruction());
  return offset == std::string::npos ? 0 : start + offset;
}

bool has_ended(const TracedThread& thread) {
  const auto stat = parse_task_stat(read_file(thread.proc_path("stat")).value_or(""));
  return !stat || stat->state == 'Z' || stat->state == 'X';
}

}  // namespace

RemoteCalls::RemoteCalls(const TracedThread& thread)
    : thread_(thread), instruction_(find_call_instruction(thread)) {
  if (instruction_ != 0) saved_ = Registers::load(thread.id);
  if (!saved_) return;
  const std::uint64_t all = ~std::uint64_t{0};
  ::ptrace(PTRACE_GETSIGMASK, thread.id, sizeof saved_signal_mask_, &saved_signal_mask_);
  ::ptrace(PTRACE_SETSIGMASK, thread.id, sizeof all, &all);
}

RemoteCalls::~RemoteCalls() {
  if (memory_ != 0) call("munmap", {memory_, kRemoteMemorySize});
  if (!saved_) return;
  // A call that was cut short starts again only on the way out of this kind of stop.
  ::ptrace(PTRACE_INTERRUPT, thread_.id, 0, 0);
  if (!run_to_stop(PTRACE_CONT)) return;
  saved_->store();
  ::ptrace(PTRACE_SETSIGMASK, thread_.id, sizeof saved_signal_mask_, &saved_signal_mask_);
  if (stop_was_sent_) ::kill(thread_.id, SIGSTOP);
}

/// An ending is left for the tracer to collect. The wait cannot block, because a leader's ending
/// is reported only once the tracer has collected those of the other threads.
std::optional<int> RemoteCalls::run_to_stop(int request) {
  constexpr int kQuickLooks = 200;
  constexpr int kPauseMicroseconds = 50;
  ::ptrace(static_cast<__ptrace_request>(request), thread_.id, 0, 0);
  const auto id = static_cast<id_t>(thread_.id);
  for (int looks = 0;; ++looks) {
    siginfo_t report{};
    const bool is_ours = ::waitid(P_PID, id, &report, WSTOPPED | WNOHANG | __WALL) == 0;
    if (report.si_pid != 0) return report.si_status;
    if (!is_ours || (looks >= kQuickLooks && has_ended(thread_))) break;
    if (looks < kQuickLooks) ::sched_yield();
    if (looks >= kQuickLooks) ::usleep(kPauseMicroseconds);
  }
  saved_.reset();
  return std::nullopt;
}

std::int64_t RemoteCalls::call(std::string_view name, const Call::Arguments& arguments) {
  if (!saved_) return -ESRCH;
  Registers registers = *saved_;
  registers.aim_at_call(instruction_, call_number(name));
  for (unsigned i = 0; i < arguments.size(); ++i) registers.set_argument(i, arguments[i]);
  registers.store();
  while (const auto stop = run_to_stop(PTRACE_SYSCALL)) {
    __ptrace_syscall_info info{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, thread_.id, sizeof info, &info);
    if (info.op == PTRACE_SYSCALL_INFO_EXIT) return info.exit.rval;
    // The thread's own filter has trapped the call, or the instruction could not be run.
    if (*stop == SIGSYS || *stop == SIGSEGV || *stop == SIGILL || *stop == SIGBUS) return -EPERM;
    stop_was_sent_ = stop_was_sent_ || *stop == SIGSTOP;
  }
  return -ESRCH;
}

Address RemoteCalls::put(const void* bytes, size_t size) {
  if (memory_ == 0) {
    const std::int64_t mapped = call("mmap", {0, kRemoteMemorySize, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, ~std::uint64_t{0}});
    if (mapped <= 0) return 0;
    memory_ = mapped;
  }
  const Address address = memory_ + memory_used_;
  memory_used_ += (size + 15) & ~size_t{15};
  const bool fits = memory_used_ <= kRemoteMemorySize;
  return fits && thread_.write_bytes(address, bytes, size) ? address : 0;
}

std::int64_t RemoteCalls::load_filter(const Filter& filter, unsigned flags) {
  const Address code = put(filter.data(), filter.size() * sizeof(sock_filter));
  const Address header = put(
      sock_fprog{static_cast<unsigned short>(filter.size()), reinterpret_cast<sock_filter*>(code)});
  return call("seccomp", {SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, header});
}

}  // namespace retake::process::trace
