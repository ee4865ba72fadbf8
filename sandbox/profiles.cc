#include "sandbox/profiles.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/text.h"

namespace retake::sandbox {
namespace {

using Profile = SandboxSettings::Seccomp;
using CallTest = SyscallRule::Condition;

/// The kernel's key rings hold the user's credentials, and no namespace separates them.
constexpr std::string_view kRefusedAlways =
    "add_key keyctl request_key open_by_handle_at kexec_load kexec_file_load init_module "
    "finit_module delete_module reboot swapon swapoff acct iopl ioperm syslog settimeofday "
    "clock_settime vhangup";
constexpr std::string_view kRefusedFromModerate =
    "unshare setns mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount "
    "fspick mount_setattr bpf perf_event_open userfaultfd fanotify_init quotactl";
constexpr std::string_view kRefusedWhenStrict =
    "ptrace process_vm_readv process_vm_writev pidfd_getfd kcmp personality name_to_handle_at "
    "modify_ldt";
/// Work done through io_uring passes no filter. Its users fall back when told that it is missing.
constexpr std::string_view kIoUringCalls = "io_uring_setup io_uring_enter io_uring_register";

/// The kernel ignores the upper half of an argument that is an int, so the filter must too.
CallTest int_is(unsigned argument, int value) {
  return {argument, CallTest::Test::kMaskedEquals, static_cast<std::uint32_t>(value), UINT32_MAX};
}
CallTest int_is_not(unsigned argument, int value) {
  return {argument, CallTest::Test::kNotEqual, static_cast<std::uint32_t>(value), UINT32_MAX};
}

void refuse_calls(std::string_view names, int error, std::vector<SyscallRule>& rules) {
  for (const std::string_view name : split(names, ' ')) {
    rules.push_back({std::string(name), {}, error});
  }
}

void add_profile_refusals(Profile profile, std::vector<SyscallRule>& rules) {
  refuse_calls(kRefusedAlways, EPERM, rules);
  rules.push_back({"ioctl", {int_is(1, TIOCSTI)}, EPERM});
  rules.push_back({"ioctl", {int_is(1, TIOCLINUX)}, EPERM});
  // It leads to the hypervisor's host, past any network namespace.
  rules.push_back({"socket", {int_is(0, AF_VSOCK)}, EAFNOSUPPORT});
  if (profile == Profile::kPermissive) return;

  refuse_calls(kRefusedFromModerate, EPERM, rules);
  refuse_calls(kIoUringCalls, ENOSYS, rules);
  // Without capabilities, every other namespace needs a new user namespace first.
  rules.push_back(
      {"clone", {{0, CallTest::Test::kMaskedEquals, CLONE_NEWUSER, CLONE_NEWUSER}}, EPERM});
  // Its flags lie in memory, where a filter cannot see them. C libraries then use clone.
  refuse_calls("clone3", ENOSYS, rules);
  if (profile == Profile::kModerate) return;

  refuse_calls(kRefusedWhenStrict, EPERM, rules);
  rules.push_back({"socket",
                   {int_is_not(0, AF_UNIX), int_is_not(0, AF_INET), int_is_not(0, AF_INET6)},
                   EAFNOSUPPORT});
}

void add_shields(const std::vector<pid_t>& shielded, std::vector<SyscallRule>& rules) {
  if (!shielded.empty()) rules.push_back({"kill", {int_is(0, -1)}, EPERM});
  for (const pid_t pid : shielded) {
    rules.push_back({"kill", {int_is(0, -pid)}, EPERM});
    for (const char* name : {"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo",
                             "pidfd_open", "prlimit64"}) {
      rules.push_back({name, {int_is(0, pid)}, EPERM});
    }
  }
}

}  // namespace

SeccompFilter compose_filter(const FilterNeeds& needs) {
  if (!needs.profile && !needs.traced) return {};
  std::vector<SyscallRule> refusals;
  if (needs.profile) add_profile_refusals(*needs.profile, refusals);
  add_shields(needs.shielded, refusals);
  if (needs.tracer_is_required) refuse_calls(kIoUringCalls, ENOSYS, refusals);

  std::vector<FilterRule> rules;
  rules.reserve(refusals.size() + needs.tracer_rules.size());
  for (SyscallRule& refusal : refusals) {
    // Asking whether a call exists is no attempt at anything.
    const bool shown = needs.tracer_is_required && refusal.refuse_with != ENOSYS;
    const std::uint32_t action = shown ? SECCOMP_RET_TRACE | kTraceDataRefused : SECCOMP_RET_ERRNO;
    const auto error = static_cast<std::uint32_t>(refusal.refuse_with);
    rules.push_back({std::move(refusal), action | error});
  }
  for (const SyscallRule& rule : needs.tracer_rules) {
    const auto error = static_cast<std::uint32_t>(rule.refuse_with);
    if (error != 0) rules.push_back({rule, SECCOMP_RET_ERRNO | error});
  }
  for (const SyscallRule& rule : needs.tracer_rules) {
    if (rule.refuse_with == 0) rules.push_back({rule, SECCOMP_RET_TRACE});
  }
  if (needs.tracer_is_required) return {rules, SECCOMP_RET_TRACE | kTraceDataRefused | ENOSYS};
  if (needs.profile == Profile::kStrict) return {rules, SECCOMP_RET_ERRNO | ENOSYS};
  return {rules, std::nullopt};
}

std::string_view name_of(Profile profile) {
  if (profile == Profile::kStrict) return "strict";
  return profile == Profile::kModerate ? "moderate" : "permissive";
}

}  // namespace retake::sandbox
