#include "sandbox/namespaces.h"

#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/text.h"

namespace retake::sandbox {

std::uint64_t namespace_flags() {
  return CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS;
}

Result<> map_user_in_reaper(uid_t user, gid_t group, std::optional<uid_t> shown) {
  RETAKE_TRY(write_file("/proc/self/uid_map", format("{} {} 1", shown.value_or(user), user)));
  RETAKE_TRY(write_file("/proc/self/setgroups", "deny"));
  return write_file("/proc/self/gid_map", format("{} {} 1", shown.value_or(group), group));
}

Result<> make_network_in_reaper() {
  ifreq loopback{};
  loopback.ifr_name[0] = 'l';
  loopback.ifr_name[1] = 'o';
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  const Fd socket(::unshare(CLONE_NEWNET) == 0 ? ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)
                                               : -1);
  if (!socket || ::ioctl(socket.get(), SIOCSIFFLAGS, &loopback) != 0) {
    return fail_errno("create", "a network namespace");
  }
  return {};
}

Result<> name_host_in_reaper(std::string_view name) {
  constexpr std::string_view kNoDomain = "(none)";
  if (::sethostname(name.data(), name.size()) != 0 ||
      ::setdomainname(kNoDomain.data(), kNoDomain.size()) != 0) {
    return fail_errno("set", "the host name");
  }
  return {};
}

bool start_pids_high_in_reaper() {
  // Far from the round numbers that programs print. pid_max is never written: before Linux 6.14 it
  // is the host's even in here, and since then a new namespace starts with the highest.
  constexpr const char* kLastPid = "/proc/sys/kernel/ns_last_pid";
  if (write_file(kLastPid, "3718400")) return true;
  const auto most = parse_integer(trim(read_file("/proc/sys/kernel/pid_max").value_or("")));
  return write_file(kLastPid, most.value_or(0) > 500'000 ? "371840" : "17184").has_value();
}

Result<> bar_privileges_in_reaper() {
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return fail_errno("forbid", "new privileges");
  // Ends at the first number that the kernel does not know, or at once for an ordinary user outside
  // the namespaces, for whom the flag above is enough.
  for (int capability = 0; ::prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;) ++capability;
  return {};
}

bool drop_capabilities_in_child() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
  return ::syscall(SYS_capset, &header, none) == 0;
}

}  // namespace retake::sandbox
