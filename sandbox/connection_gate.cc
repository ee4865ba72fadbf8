#include "sandbox/connection_gate.h"

#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/os/files.h"
#include "base/os/process_memory.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/files/file_rules.h"
#include "sandbox/seccomp_filter.h"

namespace retake::sandbox {
namespace {

/// A message of one byte that carries one descriptor.
struct DescriptorMessage {
  DescriptorMessage() {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{};
};

template <typename Address>
Address address_from(std::string_view bytes) {
  Address address{};
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  return address;
}

/// The unspecified address leads to this host too.
bool leads_to_loopback(in_addr_t address) {
  return address == INADDR_ANY || ntohl(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool leads_to_loopback(const in6_addr& address) {
  if (IN6_IS_ADDR_V4MAPPED(&address)) return leads_to_loopback(address.s6_addr32[3]);
  return IN6_IS_ADDR_LOOPBACK(&address) || IN6_IS_ADDR_UNSPECIFIED(&address);
}

/// Calls `take` with the fields of each row of a table in /proc/net.
void for_each_socket(const char* table,
                     const std::function<void(const std::vector<std::string_view>&)>& take) {
  const std::string text = read_file(format("/proc/self/net/{}", table)).value_or("");
  for (const std::string_view row : split(text, '\n')) {
    std::vector<std::string_view> fields = split(row, ' ');
    std::erase(fields, "");
    take(fields);
  }
}

std::set<std::string> inodes_serving_port(int port) {
  constexpr std::string_view kListening = "0A";
  const std::string suffix = format(":{:04X}", port);
  std::set<std::string> inodes;
  for (const char* table : {"tcp", "tcp6", "udp", "udp6"}) {
    for_each_socket(table, [&](const std::vector<std::string_view>& fields) {
      if (fields.size() < 10 || !fields[1].ends_with(suffix)) return;
      if (table[0] == 'u' || fields[3] == kListening) inodes.emplace(fields[9]);
    });
  }
  return inodes;
}

std::set<std::string> inodes_bound_to(std::string_view name) {
  std::set<std::string> inodes;
  for_each_socket("unix", [&](const std::vector<std::string_view>& fields) {
    if (fields.size() == 8 && fields[7] == name) inodes.emplace(fields[6]);
  });
  return inodes;
}

}  // namespace

bool ConnectionGate::install_in_reaper(int channel, const std::vector<SyscallRule>& tracer_rules) {
  const SyscallRule::Condition has_address{4, SyscallRule::Condition::Test::kNotEqual, 0};
  std::vector<FilterRule> rules{{{"connect"}, SECCOMP_RET_USER_NOTIF},
                                {{"sendto", {has_address}}, SECCOMP_RET_USER_NOTIF}};
  // A notification outranks a stop, and would hide the call from the tracer.
  for (const SyscallRule& traced : tracer_rules) {
    std::erase_if(rules, [&](const FilterRule& rule) { return rule.call.name == traced.name; });
  }
  if (rules.empty()) return true;
  const Fd listener = SeccompFilter(rules, SECCOMP_RET_ALLOW).load_with_listener();
  if (!listener) return false;

  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int number = listener.get();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  return ::sendmsg(channel, &message.header, MSG_NOSIGNAL) == 1;
}

bool ConnectionGate::receive_listener(int channel) {
  DescriptorMessage message;
  if (::recvmsg(channel, &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != 1) return false;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr) return false;
  int number = -1;
  std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  listener_.reset(number);
  return true;
}

bool ConnectionGate::serve() {
  // Receiving blocks whatever the descriptor's flags, so it follows a poll. One call for each turn
  // keeps a busy target from holding up the loop.
  pollfd waiting{listener_.get(), POLLIN, 0};
  if (!listener_ || ::poll(&waiting, 1, 0) != 1 || (waiting.revents & POLLIN) == 0) return false;
  seccomp_notif call{};
  if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return true;

  const auto thread = static_cast<pid_t>(call.pid);
  const auto* where = &call.data.args[call.data.nr == SYS_connect ? 1 : 4];
  char bytes[sizeof(sockaddr_storage)];
  // An address that cannot be read, as in a process that is not dumpable, is left to the kernel.
  const size_t size = read_process_memory(
      thread, where[0], bytes, std::min<size_t>(static_cast<socklen_t>(where[1]), sizeof bytes));
  const int error = size > 0 ? judge(thread, {bytes, size}) : 0;

  seccomp_notif_resp verdict{call.id, 0, -error, 0};
  if (error == 0) verdict.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &verdict);
  return true;
}

bool ConnectionGate::has_hung_up() const {
  pollfd ended{listener_.get(), 0, 0};
  return ::poll(&ended, 1, 0) == 1 && (ended.revents & POLLHUP) != 0;
}

int ConnectionGate::judge(pid_t thread, std::string_view address) {
  if (address.size() <= sizeof(sa_family_t)) return 0;
  const auto family = address_from<sa_family_t>(address);
  if (family == AF_UNIX) return judge_unix(thread, address.substr(sizeof family));
  if (!rules_.loopback_only) return 0;
  if (family == AF_INET) {
    const auto four = address_from<sockaddr_in>(address);
    return leads_to_loopback(four.sin_addr.s_addr) ? judge_port(ntohs(four.sin_port)) : ENETUNREACH;
  }
  if (family == AF_INET6) {
    const auto six = address_from<sockaddr_in6>(address);
    return leads_to_loopback(six.sin6_addr) ? judge_port(ntohs(six.sin6_port)) : ENETUNREACH;
  }
  return 0;
}

int ConnectionGate::judge_port(int port) {
  // The C library connects to port 0 to learn its source address, which sends nothing.
  if (port == 0 || own_ports_.contains(port)) return 0;
  const std::set<std::string> servers = inodes_serving_port(port);
  if (servers.empty()) return 0;
  if (!tree_holds_any(servers)) return ECONNREFUSED;
  own_ports_.insert(port);
  return 0;
}

int ConnectionGate::judge_unix(pid_t thread, std::string_view name) const {
  if (name.front() == '\0') {
    if (!rules_.loopback_only) return 0;
    const auto servers = inodes_bound_to(replace_all(name, std::string_view("\0", 1), "@"));
    return servers.empty() || tree_holds_any(servers) ? 0 : ECONNREFUSED;
  }
  const std::string path(name.substr(0, name.find('\0')));
  const std::string own = format("/proc/{}", thread);
  const auto real = real_path(path.starts_with("/proc/self/") ? own + path.substr(10)
                                                              : join_path(own + "/cwd", path));
  if (!real || is_within_any(*real, rules_.socket_folders)) return 0;
  const auto servers = inodes_bound_to(path);
  std::set<std::string> candidates = inodes_bound_to(*real);
  candidates.insert(servers.begin(), servers.end());
  // A server that named its socket from its own folder is listed under that name.
  if (candidates.empty()) candidates = inodes_bound_to(base_name(path));
  return tree_holds_any(candidates) ? 0 : EACCES;
}

bool ConnectionGate::tree_holds_any(const std::set<std::string>& inodes) const {
  std::vector<pid_t> owners = rules_.tree(kMostListed);
  owners.push_back(::getpid());
  for (const pid_t pid : owners) {
    const std::string folder = format("/proc/{}/fd", pid);
    const auto names = list_folder(folder);
    for (const std::string& name : names.value_or(std::vector<std::string>{})) {
      constexpr std::string_view kPrefix = "socket:[";
      char target[64];
      const ssize_t size = ::readlink(join_path(folder, name).c_str(), target, sizeof target);
      const std::string_view text(target, static_cast<size_t>(std::max<ssize_t>(size, 0)));
      if (!text.starts_with(kPrefix)) continue;
      const auto inode = text.substr(kPrefix.size(), text.size() - kPrefix.size() - 1);
      if (inodes.contains(std::string(inode))) return true;
    }
  }
  return false;
}

}  // namespace retake::sandbox
