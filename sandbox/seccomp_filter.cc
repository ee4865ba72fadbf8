#include "sandbox/seccomp_filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>

namespace retake::sandbox {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t kNativeAbi = AUDIT_ARCH_X86_64;
constexpr std::uint32_t kCompatibleAbi = AUDIT_ARCH_I386;
/// socketcall, which keeps its arguments where no filter sees them, and socket, for which
/// libseccomp gives no number.
constexpr int kUnfilterableCalls[] = {102, 359};
#elif defined(__aarch64__)
constexpr std::uint32_t kNativeAbi = AUDIT_ARCH_AARCH64;
constexpr std::uint32_t kCompatibleAbi = AUDIT_ARCH_ARM;
constexpr int kUnfilterableCalls[] = {281};  // socket, so that both architectures behave alike.
#else
#error "retake runs on x86-64 and arm64"
#endif

constexpr std::uint32_t kFirstX32Call = 0x40000000;
constexpr std::uint32_t kNoSuchCall = SECCOMP_RET_ERRNO | ENOSYS;
constexpr unsigned kWaitKillably = 1U << 5;  // SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, Linux 5.19

using Code = std::vector<sock_filter>;

sock_filter load_word(size_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
}
sock_filter return_action(std::uint32_t action) { return {BPF_RET | BPF_K, 0, 0, action}; }
sock_filter skip_on_equal(std::uint32_t value, size_t if_equal, size_t otherwise) {
  return {BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint8_t>(if_equal),
          static_cast<std::uint8_t>(otherwise), value};
}

void append_code(Code& code, const Code& more) {
  code.insert(code.end(), more.begin(), more.end());
}

/// Runs `body`, which must end in a return, where the loaded word is `value`, or passes another
/// `test` against it.
void append_case(Code& code, std::uint32_t value, const Code& body, std::uint16_t test = BPF_JEQ) {
  const auto jump = static_cast<std::uint16_t>(BPF_JMP | test | BPF_K);
  if (body.size() <= UINT8_MAX) {
    code.push_back({jump, 0, static_cast<std::uint8_t>(body.size()), value});
  } else {
    code.push_back({jump, 1, 0, value});
    code.push_back({BPF_JMP | BPF_JA, 0, 0, static_cast<std::uint32_t>(body.size())});
  }
  append_code(code, body);
}

/// Goes on to `rest` where the condition holds, and past it otherwise. Both halves of an argument
/// are tested apart, the low one first in memory.
Code guard_with(const SyscallRule::Condition& condition, const Code& rest) {
  const bool wants_equal = condition.test == SyscallRule::Condition::Test::kMaskedEquals;
  Code tests;
  for (const unsigned half : {0U, 1U}) {
    const auto mask = static_cast<std::uint32_t>(condition.mask >> (32 * half));
    const auto value = static_cast<std::uint32_t>(condition.value >> (32 * half)) & mask;
    if (mask == 0) continue;
    Code test{load_word(offsetof(seccomp_data, args) + size_t{8} * condition.argument +
                        size_t{4} * half)};
    if (mask != UINT32_MAX) test.push_back({BPF_ALU | BPF_AND | BPF_K, 0, 0, mask});
    // Each test goes in front of those made so far.
    if (wants_equal) {
      test.push_back(skip_on_equal(value, 0, tests.size() + rest.size()));
    } else {
      test.push_back(skip_on_equal(value, tests.empty() ? rest.size() : 0, tests.size()));
    }
    tests.insert(tests.begin(), test.begin(), test.end());
  }
  append_code(tests, rest);
  return tests;
}

Code code_for_call(const std::vector<const FilterRule*>& rules) {
  Code code;
  for (const FilterRule* rule : rules) {
    Code one{return_action(rule->action)};
    for (const auto& condition : rule->call.conditions) one = guard_with(condition, one);
    append_code(code, one);
    if (rule->call.conditions.empty()) return code;
  }
  code.push_back(return_action(SECCOMP_RET_ALLOW));
  return code;
}

/// Negative for a call that the ABI lacks.
int number_of_call(std::uint32_t abi, const std::string& name) {
  for (const auto& [recent, number] : kRecentCalls) {
    if (name == recent) return number;
  }
  return seccomp_syscall_resolve_name_arch(abi, name.c_str());
}

/// Returns for the calls from `first` on that it is for, and falls through for any other.
struct NumberTest {
  std::uint32_t first = 0;
  Code code;
};

/// A binary search, since the kernel runs the program once for every call there is when it loads
/// it. One long row of tests would add a tenth to a short run.
Code search_among(std::span<const NumberTest> tests) {
  constexpr size_t kLongestRow = 4;
  Code code;
  while (tests.size() > kLongestRow) {
    const auto upper = tests.subspan(tests.size() / 2);
    append_case(code, upper.front().first, search_among(upper), BPF_JGE);
    tests = tests.first(tests.size() / 2);
  }
  for (const NumberTest& test : tests) append_code(code, test.code);
  code.push_back(return_action(SECCOMP_RET_ALLOW));
  return code;
}

Code code_for_abi(std::uint32_t abi, const std::vector<FilterRule>& rules, std::uint32_t x32) {
  std::map<int, std::vector<const FilterRule*>> by_number;
  for (const FilterRule& rule : rules) {
    const int number = number_of_call(abi, rule.call.name);
    if (number >= 0) by_number[number].push_back(&rule);
  }
  // Neighbouring numbers with the same whole answer share one test.
  std::vector<NumberTest> tests;
  for (auto call = by_number.begin(); call != by_number.end(); ++call) {
    const auto first = static_cast<std::uint32_t>(call->first);
    const FilterRule& rule = *call->second.front();
    auto last = first;
    for (auto next = std::next(call);
         rule.call.conditions.empty() && next != by_number.end() &&
         next->first == call->first + 1 && next->second.front()->call.conditions.empty() &&
         next->second.front()->action == rule.action;
         call = next++) {
      ++last;
    }
    Code& test = tests.emplace_back(NumberTest{first}).code;
    if (last == first) {
      append_case(test, first, code_for_call(call->second));
    } else {
      test = {{BPF_JMP | BPF_JGE | BPF_K, 0, 2, first},
              {BPF_JMP | BPF_JGT | BPF_K, 1, 0, last},
              return_action(rule.action)};
    }
  }
  Code code{load_word(offsetof(seccomp_data, nr))};
  // -1 is the number of a call that a tracer has cancelled.
  append_case(
      code, kFirstX32Call,
      {skip_on_equal(UINT32_MAX, 1, 0), return_action(x32), return_action(SECCOMP_RET_ALLOW)},
      BPF_JGE);
  const auto is_for_socket = [](const FilterRule& rule) { return rule.call.name == "socket"; };
  if (abi == kCompatibleAbi && std::any_of(rules.begin(), rules.end(), is_for_socket)) {
    for (const int call : kUnfilterableCalls) append_case(code, call, {return_action(kNoSuchCall)});
  }
  append_code(code, search_among(tests));
  return code;
}

}  // namespace

SeccompFilter::SeccompFilter(const std::vector<FilterRule>& rules,
                             std::optional<std::uint32_t> other_abi) {
  const std::uint32_t otherwise = other_abi.value_or(kNoSuchCall);
  program_.push_back(load_word(offsetof(seccomp_data, arch)));
  append_case(program_, kNativeAbi, code_for_abi(kNativeAbi, rules, otherwise));
  if (!other_abi) {
    append_case(program_, kCompatibleAbi, code_for_abi(kCompatibleAbi, rules, otherwise));
  }
  program_.push_back(return_action(otherwise));
}

bool SeccompFilter::is_available() {
  std::uint32_t action = SECCOMP_RET_ERRNO;
  return ::syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0;
}

bool SeccompFilter::load() const { return program_.empty() || install(0) == 0; }

Fd SeccompFilter::load_with_listener() const {
  long listener = install(SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillably);
  if (listener < 0 && errno == EINVAL) listener = install(SECCOMP_FILTER_FLAG_NEW_LISTENER);
  return Fd(static_cast<int>(listener));
}

long SeccompFilter::install(unsigned flags) const {
  const sock_fprog program{static_cast<unsigned short>(program_.size()),
                           const_cast<sock_filter*>(program_.data())};
  // Without the flag, kernels before 5.16 slow every filtered process down against Spectre.
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program);
}

}  // namespace retake::sandbox
