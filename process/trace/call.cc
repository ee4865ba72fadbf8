#include "process/trace/call.h"

#include <seccomp.h>

#include <cerrno>
#include <cstdlib>

#include "base/format.h"
#include "base/os/syscall_rule.h"

namespace retake::process::trace {

bool was_interrupted(std::int64_t result) {
  constexpr std::int64_t kFirstRestartCode = -516;
  constexpr std::int64_t kLastRestartCode = -512;
  return result == -EINTR || (result >= kFirstRestartCode && result <= kLastRestartCode);
}

long call_number(std::string_view name) {
  for (const auto& [known, number] : kRecentCalls) {
    if (known == name) return number;
  }
  return ::seccomp_syscall_resolve_name(std::string(name).c_str());
}

std::string call_name(long number) {
  const std::unique_ptr<char, void (*)(void*)> name(
      ::seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, static_cast<int>(number)), std::free);
  return name ? name.get() : format("system call {}", number);
}

}  // namespace retake::process::trace
