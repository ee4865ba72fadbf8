#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "process/trace/file_view.h"

// Sockets and their addresses, as the traced processes have them.

namespace retake::process::trace {

struct Socket {
  std::string protocol;  ///< tcp, udp, unix, ...; empty for netlink and for what is no socket.
  ino_t inode = 0;
  bool is_v6 = false;

  static Socket of(const TracedThread& thread, int fd);
};

struct Endpoint {
  std::string target;  ///< As in an Access.
  std::string path;    ///< Of a Unix socket that has one.
  int port = -1;
  std::string host;     ///< An IPv4 address inside an IPv6 one is given as itself.
  std::string written;  ///< The path with its links, where that is absolute.

  /// Nothing for a bad address, and for the C library's own ways to look up users and hosts.
  static std::optional<Endpoint> at(const TracedThread& thread, FileView& view,
                                    const Socket& socket, Address address, size_t size);
  bool is_loopback() const;
};

struct SocketRow {
  ino_t inode = 0;
  int port = 0;
  bool has_peer = false;
};
/// The sockets in the thread's network, from a table such as "tcp" or "udp6".
std::vector<SocketRow> read_socket_table(const TracedThread& thread, const std::string& name);

}  // namespace retake::process::trace
