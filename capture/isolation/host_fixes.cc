#include "capture/isolation/host_fixes.h"

#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <vector>

#include "base/os/files.h"
#include "base/text.h"
#include "process/proc_files.h"

namespace retake::capture {
namespace {

constexpr std::string_view kLeaveFilter =
    "start retake outside the seccomp filter that it has inherited";

std::string host_setting(std::string_view name) {
  const std::string path = "/proc/sys/" + replace_all(name, ".", "/");
  return std::string(trim(read_file(path).value_or("")));
}

bool is_in_container() { return path_exists("/.dockerenv") || path_exists("/run/.containerenv"); }
bool inherits_filter() { return ::prctl(PR_GET_SECCOMP) > 0; }

bool kernel_is_before(int major, int minor) {
  utsname system{};
  ::uname(&system);
  const std::vector<std::string_view> numbers = split(system.release, '.');
  const auto number = [&](size_t index) {
    return index < numbers.size() ? parse_integer(numbers[index]).value_or(0) : 0;
  };
  return std::pair(number(0), number(1)) < std::pair<std::int64_t, std::int64_t>(major, minor);
}

/// A container cannot change the kernel.
std::string command_for_root(std::string_view command) {
  if (is_in_container()) return format("on the container's host, run: sudo {}", command);
  return format("{}{}", ::geteuid() == 0 ? "" : "sudo ", command);
}

/// The settings that keep this user from making namespaces, each with a value that allows it.
std::vector<std::string> settings_for_namespaces() {
  std::vector<std::string> settings;
  const auto change = [&](const std::string& name, std::string_view from, std::string_view to) {
    if (host_setting(name) == from) settings.push_back(format("{}={}", name, to));
  };
  if (::geteuid() != 0 || is_in_container()) {
    change("kernel.apparmor_restrict_unprivileged_userns", "1", "0");
    change("kernel.unprivileged_userns_clone", "0", "1");
  }
  for (const char* kind : {"user", "mnt", "pid", "net", "ipc", "uts"}) {
    change(format("user.max_{}_namespaces", kind), "0", "15000");
  }
  return settings;
}

}  // namespace

std::string fix_for_namespaces() {
  if (kernel_is_before(5, 12)) return "use Linux 5.12 or later";
  std::vector<std::string> steps;
  const std::vector<std::string> settings = settings_for_namespaces();
  if (!settings.empty()) steps.push_back(command_for_root("sysctl -w " + join(settings, " ")));
  if (is_in_container()) {
    steps.emplace_back(
        "start the container with --security-opt seccomp=unconfined --security-opt "
        "apparmor=unconfined --security-opt systempaths=unconfined");
  } else if (steps.empty()) {
    steps.emplace_back(inherits_filter()
                           ? kLeaveFilter
                           : "start retake outside any chroot, and any sandbox that covers a part "
                             "of /proc or forbids user namespaces");
  }
  return join(steps, "; then ");
}

std::string fix_for_ptrace() {
  const std::string scope = host_setting("kernel.yama.ptrace_scope");
  const std::string status = read_file("/proc/self/status").value_or("");
  if (scope == "3") {
    return "set kernel.yama.ptrace_scope=1 in /etc/sysctl.d and reboot, since 3 cannot be undone";
  }
  if (process::proc_field(status, "TracerPid").value_or(0) != 0) {
    return "do not run retake under a debugger or `strace -f`";
  }
  if (kernel_is_before(5, 10)) return "use Linux 5.10 or later";
  if (scope == "2") return command_for_root("sysctl -w kernel.yama.ptrace_scope=1");
  if (is_in_container()) return "start the container with --cap-add SYS_PTRACE";
  if (inherits_filter()) return std::string(kLeaveFilter);
  return "allow ptrace in the host's security policy, and use a kernel with CONFIG_PROC_CHILDREN";
}

std::string fix_for_fixed_addresses() {
  return is_in_container() ? "start the container with --security-opt seccomp=unconfined"
                           : std::string(kLeaveFilter);
}

std::string fix_for_landlock() {
  if (kernel_is_before(5, 19)) return "use Linux 5.19 or later";
  const std::string boot = "boot a kernel that has Landlock, with landlock in its lsm= parameter";
  const auto modules = read_file("/sys/kernel/security/lsm");
  if (!inherits_filter() || (modules && !contains(*modules, "landlock"))) return boot;
  return format("{}{}",
                is_in_container() ? "start the container with --security-opt seccomp=unconfined"
                                  : kLeaveFilter,
                modules ? "" : "; failing that, " + boot);
}

std::string fix_for_overlays() {
  if (!contains(read_file("/proc/filesystems").value_or(""), "\toverlay\n")) {
    return command_for_root("modprobe overlay");
  }
  return "allow overlay mounts in user namespaces, in the host's security policy";
}

std::string fix_for_cgroup() {
  if (!path_exists("/sys/fs/cgroup/cgroup.controllers")) {
    return "use a host with cgroup v2 alone, and name a delegated group with RETAKE_CGROUP";
  }
  if (::geteuid() != 0 && path_exists(format("/run/user/{}/systemd", ::geteuid()))) {
    return "run retake under `systemd-run --user --scope`";
  }
  return "make a group that this user can write and that passes on the memory, cpu and pids "
         "controllers, and name it with RETAKE_CGROUP";
}

}  // namespace retake::capture
