#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace retake {

/// Selects calls for a seccomp filter. The tracer states its needs in these, and the sandbox
/// composes them with its own refusals into the run's one filter.
struct SyscallRule {
  struct Condition {
    enum class Test { kMaskedEquals, kNotEqual };
    unsigned argument = 0;
    Test test = Test::kMaskedEquals;
    std::uint64_t value = 0;
    std::uint64_t mask = ~std::uint64_t{0};
    bool operator==(const Condition&) const = default;
  };

  std::string name;                   ///< A call that this architecture lacks is skipped.
  std::vector<Condition> conditions;  ///< All must hold. Rules for one call are alternatives.
  int refuse_with = 0;                ///< An errno to answer with; 0 stops the call for the tracer.
  bool operator==(const SyscallRule&) const = default;
};

/// Calls that are newer than some distributions' libseccomp. Each has one number on every
/// architecture.
inline constexpr std::pair<std::string_view, int> kRecentCalls[] = {
    {"openat2", 437},    {"epoll_pwait2", 441}, {"mount_setattr", 442}, {"futex_waitv", 449},
    {"fchmodat2", 452},  {"futex_wake", 454},   {"futex_wait", 455},    {"futex_requeue", 456},
    {"setxattrat", 463}, {"removexattrat", 466}};

/// Set in the data of SECCOMP_RET_TRACE, beside an errno in the low 12 bits, for a call that the
/// sandbox refuses. The tracer then records the attempt and fails the call with that errno.
inline constexpr std::uint16_t kTraceDataRefused = 0x8000;

}  // namespace retake
