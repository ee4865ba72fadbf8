#include "process/trace/record/endpoint.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::process::trace {
namespace {

/// The C library tries these for every look-up of a name, where the host is set up for them.
bool is_name_service(std::string_view path) {
  constexpr std::string_view kFolders[] = {
      "/run/nscd/",         "/run/nslcd/",          "/run/systemd/userdb/", "/run/systemd/resolve/",
      "/run/avahi-daemon/", "/run/samba/winbindd/", "/var/lib/sss/pipes/"};
  return std::any_of(std::begin(kFolders), std::end(kFolders),
                     [&](std::string_view folder) { return contains(path, folder); });
}

Endpoint internet_endpoint(const Socket& socket, int family, const void* address, in_port_t port) {
  constexpr std::string_view kMappedPrefix = "::ffff:";
  char text[INET6_ADDRSTRLEN] = {};
  ::inet_ntop(family, address, text, sizeof text);
  std::string_view host = text;
  const std::string shown = family == AF_INET6 ? format("[{}]", host) : std::string(host);
  if (host.starts_with(kMappedPrefix) && contains(host, "."))
    host.remove_prefix(kMappedPrefix.size());
  return {format("{} {}:{}", socket.protocol, shown, ntohs(port)), "", ntohs(port),
          std::string(host)};
}

}  // namespace

Socket Socket::of(const TracedThread& thread, int fd) {
  const std::string path = thread.descriptor_path(fd);
  char name[32] = {};
  struct stat file {};
  if (::getxattr(path.c_str(), "system.sockprotoname", name, sizeof name - 1) <= 0 ||
      ::stat(path.c_str(), &file) != 0) {
    return {};
  }
  Socket socket{to_lower(name), file.st_ino};
  socket.is_v6 = socket.protocol.ends_with("v6");
  if (socket.is_v6) socket.protocol.resize(socket.protocol.size() - 2);
  if (socket.protocol.starts_with("unix")) socket.protocol = "unix";
  if (socket.protocol == "netlink") socket.protocol.clear();
  return socket;
}

std::optional<Endpoint> Endpoint::at(const TracedThread& thread, FileView& view,
                                     const Socket& socket, Address address, size_t size) {
  union {
    sockaddr_storage any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local;
  } given{};
  size = std::min<size_t>(static_cast<socklen_t>(size), sizeof given - 1);
  if (socket.protocol.empty() || size < sizeof(sa_family_t) ||
      !thread.read_bytes(address, &given, size)) {
    return std::nullopt;
  }
  switch (given.any.ss_family) {
    case AF_UNSPEC:
      // It undoes a connect, but IPv4 sends a datagram to the address that comes with it.
      if (given.v4.sin_port == 0) return std::nullopt;
      [[fallthrough]];
    case AF_INET: return internet_endpoint(socket, AF_INET, &given.v4.sin_addr, given.v4.sin_port);
    case AF_INET6:
      return internet_endpoint(socket, AF_INET6, &given.v6.sin6_addr, given.v6.sin6_port);
    case AF_UNIX: break;
    default: return Endpoint{socket.protocol};
  }
  std::string_view name(given.local.sun_path, size - sizeof(sa_family_t));
  if (name.empty()) return Endpoint{"unix @"};
  if (name[0] == '\0') return Endpoint{"unix @" + std::string(name.substr(1))};
  name = name.substr(0, name.find('\0'));
  const std::string path = view.resolve(thread, AT_FDCWD, name, true);
  if (is_name_service(path)) return std::nullopt;
  return Endpoint{.target = "unix " + path,
                  .path = path,
                  .written = name.starts_with('/') ? clean_path(name) : path};
}

bool Endpoint::is_loopback() const {
  return host.starts_with("127.") || host == "::1" || host == "0.0.0.0" || host == "::";
}

std::vector<SocketRow> read_socket_table(const TracedThread& thread, const std::string& name) {
  enum Column { kLocal = 1, kRemote = 2, kInode = 9 };
  const std::string table = read_file(thread.proc_path("net/" + name)).value_or("");
  std::vector<SocketRow> rows;
  for (const std::string_view line : split(table, '\n')) {
    auto columns = split(line, ' ');
    std::erase(columns, "");
    const auto inode = columns.size() > kInode ? parse_integer(columns[kInode]) : std::nullopt;
    if (!inode) continue;
    const auto port = parse_integer(split(columns[kLocal], ':').back(), 16).value_or(0);
    rows.push_back(
        {static_cast<ino_t>(*inode), static_cast<int>(port), !columns[kRemote].ends_with(":0000")});
  }
  return rows;
}

}  // namespace retake::process::trace
