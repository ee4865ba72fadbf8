#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/os/fd.h"
#include "base/os/syscall_rule.h"

namespace retake::sandbox {

struct FilterRule {
  SyscallRule call;
  std::uint32_t action = 0;  ///< SECCOMP_RET_*, with its data.
};

/// A seccomp program in which the first rule that fits a call decides, and others are allowed.
///
/// libseccomp gives the calls' numbers, but the program is put together here: its generator has no
/// order among the rules for one call, and a refusal must come before the tracer's rule.
class SeccompFilter {
 public:
  SeccompFilter() = default;
  /// `other_abi` is the action for every call of a 32-bit or x32 program. Without it, 32-bit calls
  /// meet the same rules.
  SeccompFilter(const std::vector<FilterRule>& rules, std::optional<std::uint32_t> other_abi);

  static bool is_available();
  const std::vector<sock_filter>& program() const { return program_; }
  /// Makes system calls and nothing else. An empty filter is not loaded.
  bool load() const;
  /// For a filter with SECCOMP_RET_USER_NOTIF. Only one of a process's filters can have that.
  Fd load_with_listener() const;

 private:
  long install(unsigned flags) const;
  std::vector<sock_filter> program_;
};

}  // namespace retake::sandbox
