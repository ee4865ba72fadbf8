#include "process/trace/ptrace_check.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "base/format.h"
#include "process/trace/tracee.h"

namespace retake::process::trace {

std::optional<std::string> why_untraceable(pid_t child) {
  const auto failed = [](const char* call) { return format("{}: {}", call, std::strerror(errno)); };
  if (::ptrace(PTRACE_SEIZE, child, 0, 0) != 0) return failed("ptrace");
  ::ptrace(PTRACE_INTERRUPT, child, 0, 0);
  while (::waitpid(child, nullptr, __WALL) < 0 && errno == EINTR) {
  }
  std::optional<std::string> why;
  __ptrace_syscall_info info{};
  if (::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof info, &info) <= 0) {
    why = "ptrace: this kernel is older than 5.3";
  } else if (!TracedThread{child}.read<char>(info.stack_pointer)) {
    why = failed("reading its memory");
  }
  ::ptrace(PTRACE_DETACH, child, 0, 0);
  return why;
}

}  // namespace retake::process::trace
