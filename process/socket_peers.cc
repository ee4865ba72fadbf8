#include "process/socket_peers.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/format.h"
#include "base/os/fd.h"

namespace retake::process {
namespace {

template <typename T>
T socket_option(const Fd& socket, int level, int name) {
  T value{};
  socklen_t size = sizeof value;
  ::getsockopt(socket.get(), level, name, &value, &size);
  return value;
}

bool peer_is_stranger(const Fd& socket, const TreeScan& tree, pid_t reaper) {
  const auto peer = socket_option<ucred>(socket, SOL_SOCKET, SO_PEERCRED);
  if (peer.uid == static_cast<uid_t>(-1) || peer.pid == reaper || peer.pid == ::getpid())
    return false;
  const auto is_peer = [&](const ProcessScan& process) { return process.pid == peer.pid; };
  if (std::any_of(tree.processes.begin(), tree.processes.end(), is_peer)) return false;
  // The id is of the process that made the other end, and 0 for one in a namespace out of sight.
  return peer.pid == 0 || ::kill(peer.pid, 0) == 0 || errno != ESRCH;
}

/// For a host that lets no descriptor be copied.
bool is_named_local(const Socket& socket) {
  char name[32] = {};
  ::getxattr(format("/proc/{}/fd/{}", socket.holder, socket.fd).c_str(), "system.sockprotoname",
             name, sizeof name - 1);
  return std::string_view(name).starts_with("UNIX") || std::string_view(name) == "NETLINK";
}

bool holds_bytes_back(const Fd& socket) {
  int unsent = 0;
  return ::ioctl(socket.get(), SIOCOUTQNSD, &unsent) == 0 && unsent > 0 &&
         socket_option<tcp_info>(socket, IPPROTO_TCP, TCP_INFO).tcpi_unacked > 0;
}

}  // namespace

SocketPeers look_at_peers(const std::vector<Socket>& sockets, const TreeScan& tree, pid_t reaper) {
  SocketPeers peers;
  pid_t holder = 0;
  Fd process;
  for (const Socket& awaited : sockets) {
    if (std::exchange(holder, awaited.holder) != awaited.holder)
      process.reset(static_cast<int>(::syscall(SYS_pidfd_open, holder, 0)));
    const Fd socket(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), awaited.fd, 0)));
    if (!socket) {
      peers.on_network |= !is_named_local(awaited);
      continue;
    }
    const int domain = socket_option<int>(socket, SOL_SOCKET, SO_DOMAIN);
    if (domain == AF_NETLINK || socket_option<int>(socket, SOL_SOCKET, SO_ACCEPTCONN) != 0)
      continue;
    if (domain == AF_UNIX) {
      peers.local_stranger |= peer_is_stranger(socket, tree, reaper);
    } else {
      peers.on_network = true;
      peers.bytes_held_back |= holds_bytes_back(socket);
    }
  }
  return peers;
}

}  // namespace retake::process
