#include "process/trace/record/socket_accesses.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::process::trace {
namespace {

/// The C library tries these for every look-up of a name, where the host is set up for them.
bool is_name_service(std::string_view path) {
  return path.ends_with("/run/nscd/socket") || contains(path, "/run/systemd/userdb/") ||
         contains(path, "/run/systemd/resolve/") || path.starts_with("/var/lib/sss/pipes/");
}

std::string address_text(int family, const void* address) {
  char text[INET6_ADDRSTRLEN] = {};
  ::inet_ntop(family, address, text, sizeof text);
  return family == AF_INET6 ? format("[{}]", text) : text;
}

struct SocketRow {
  ino_t inode = 0;
  int port = 0;
  bool has_peer = false;
};

/// The sockets in the thread's network, from a table such as "tcp" or "udp6".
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

}  // namespace

SocketAccesses::SocketAccesses(Tracer& tracer, FileView& view, FileAccesses& files, AccessLog& log)
    : view_(view), files_(files), log_(log) {
  tracer.trap("connect", [this](Call& call) { on_outgoing(call, "connect", call[1], call[2]); });
  tracer.trap("sendto", [this](Call& call) { on_outgoing(call, "send", call[4], call[5]); },
              {argument_is_set(4)});
  tracer.trap("sendmsg", [this](Call& call) { on_messages(call, 1); });
  tracer.trap("sendmmsg", [this](Call& call) {
    on_messages(call, std::min<unsigned>(call.integer(2), UIO_MAXIOV));
  });
  tracer.trap("bind", [this](Call& call) { on_bind(call); });
  tracer.trap("listen", [this](Call& call) { on_listen(call); });
  tracer.trap("getsockname", [this](Call& call) { on_own_address(call); });
}

SocketAccesses::Socket SocketAccesses::socket_of(const TracedThread& thread, int fd) {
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

std::optional<SocketAccesses::Endpoint> SocketAccesses::endpoint_at(const TracedThread& thread,
                                                                    const Socket& socket,
                                                                    Address address, size_t size) {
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
  const auto internet = [&](int family, const void* host, in_port_t port) {
    return Endpoint{format("{} {}:{}", socket.protocol, address_text(family, host), ntohs(port)),
                    "", ntohs(port)};
  };
  switch (given.any.ss_family) {
    case AF_UNSPEC:
      // It undoes a connect, but IPv4 sends a datagram to the address that comes with it.
      if (given.v4.sin_port == 0) return std::nullopt;
      [[fallthrough]];
    case AF_INET: return internet(AF_INET, &given.v4.sin_addr, given.v4.sin_port);
    case AF_INET6: return internet(AF_INET6, &given.v6.sin6_addr, given.v6.sin6_port);
    case AF_UNIX: break;
    default: return Endpoint{socket.protocol};
  }
  const std::string_view name(given.local.sun_path, size - sizeof(sa_family_t));
  if (name.empty()) return Endpoint{"unix @"};
  if (name[0] == '\0') return Endpoint{"unix @" + std::string(name.substr(1))};
  const std::string path = view_.resolve(thread, AT_FDCWD, name.substr(0, name.find('\0')), true);
  return is_name_service(path) ? std::nullopt : std::optional(Endpoint{"unix " + path, path});
}

void SocketAccesses::record(const TracedThread& thread, const Access& access,
                            const Endpoint& endpoint) {
  log_.witness(thread, access);
  if (endpoint.path.empty()) return log_.list(access);
  log_.list({access.kind, "unix " + files_.masked(endpoint.path), "", access.refused});
}

void SocketAccesses::on_messages(Call& call, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto message = call.thread.read<msghdr>(call[1] + i * sizeof(mmsghdr));
    if (!message) return;
    if (message->msg_name == nullptr) continue;
    on_outgoing(call, "send", reinterpret_cast<Address>(message->msg_name), message->msg_namelen);
  }
}

void SocketAccesses::on_outgoing(Call& call, const char* kind, Address address, size_t size) {
  std::string raw(std::min<size_t>(static_cast<socklen_t>(size), sizeof(sockaddr_storage)), '\0');
  // An address in memory that is closed to retake is left to the kernel.
  if (!call.thread.read_bytes(address, raw.data(), raw.size()) && errno == EPERM) return;
  const int error = judge(call.thread.id, raw);
  if (error != 0) call.answer = -error;

  const int fd = call.integer(0);
  const Socket socket = socket_of(call.thread, fd);
  auto endpoint = endpoint_at(call.thread, socket, address, size);
  if (!endpoint) return;
  if (endpoint->port > 0) learn_replay_ports(call.thread);
  if (left_out_.contains(endpoint->target)) return;
  // Freezing the record must not lose a connect that is still waiting.
  const bool recorded = log_.records(call.thread);
  call.then([this, fd, kind, socket, recorded, to = std::move(*endpoint)](CallReturn& outcome) {
    const bool is_udp = socket.protocol == "udp";
    if (is_udp && !bound_.contains(socket.inode)) learn_port(outcome.thread, socket);
    if (!recorded) return;
    const bool kept_away = !to.path.empty() && outcome.result < 0 && files_.is_kept_away(to.path);
    const bool refused = is_refusal(outcome.result) || outcome.result == -ENETUNREACH || kept_away;
    const Access access{kind, to.target, "", refused};
    if (!is_udp || access.kind != "connect" || outcome.result != 0) {
      return record(outcome.thread, access, to);
    }
    log_.witness(outcome.thread, access);
    if (const auto earlier = aimed_.extract(outcome.thread.id)) log_.list(earlier.mapped().access);
    aimed_[outcome.thread.id] = {fd, access};
  });
}

/// To sort a name's addresses, getaddrinfo connects a datagram socket to each, asks for its own
/// address with room for just a sockaddr_in6, and sends nothing.
void SocketAccesses::on_own_address(Call& call) {
  const auto found = aimed_.find(call.thread.id);
  if (found != aimed_.end() && found->second.fd == call.integer(0) &&
      call.thread.read<socklen_t>(call[2]) == sizeof(sockaddr_in6)) {
    aimed_.erase(found);
  }
}

void SocketAccesses::on_bind(Call& call) {
  const Socket socket = socket_of(call.thread, call.integer(0));
  auto endpoint = endpoint_at(call.thread, socket, call[1], call[2]);
  if (!endpoint) return;
  call.then([this, socket, own = std::move(*endpoint)](CallReturn& outcome) mutable {
    const bool refused = is_refusal(outcome.result);
    if (outcome.result != 0 && !refused) return;
    if (own.port == 0) own.target.replace(own.target.size() - 1, 1, "<port>");
    if (!refused) bound_[socket.inode] = own;
    if (!refused && !own.path.empty()) files_.note_socket_file(own.path);
    const bool receives_now = socket.protocol == "udp";
    if (receives_now && own.port == 0 && !refused) learn_port(outcome.thread, socket);
    if ((receives_now || refused) && log_.records(outcome.thread)) {
      record(outcome.thread, {"listen", own.target, "", refused}, own);
    }
  });
}

void SocketAccesses::on_listen(Call& call) {
  const Socket socket = socket_of(call.thread, call.integer(0));
  if (socket.protocol.empty()) return;
  call.then([this, socket](CallReturn& outcome) {
    if (outcome.result != 0 && !is_refusal(outcome.result)) return;
    const auto found = bound_.find(socket.inode);
    const Endpoint own =
        found != bound_.end()
            ? found->second
            : Endpoint{format("{} {}:<port>", socket.protocol, socket.is_v6 ? "[::]" : "0.0.0.0"),
                       "", 0};
    if (own.port == 0) learn_port(outcome.thread, socket);
    if (log_.records(outcome.thread)) {
      record(outcome.thread, {"listen", own.target, "", outcome.result != 0}, own);
    }
  });
}

void SocketAccesses::learn_port(const TracedThread& thread, const Socket& socket) {
  if (bound_.size() < AccessLog::kCeiling) bound_.try_emplace(socket.inode);
  for (const SocketRow& row :
       read_socket_table(thread, socket.protocol + (socket.is_v6 ? "6" : ""))) {
    if (row.inode == socket.inode) picked_ports_.insert(row.port);
  }
}

/// In a network of the run's own, a server that no traced process has bound is retake's. Without
/// one, a host's name leads to retake's proxy and takes no query, and the record must be the same.
void SocketAccesses::learn_replay_ports(const TracedThread& thread) {
  constexpr int kNamePort = 53;
  if (!has_own_network || std::exchange(knows_replay_ports_, true)) return;
  const auto is_retakes = [&](const SocketRow& row) {
    return !row.has_peer && !bound_.contains(row.inode);
  };
  for (const SocketRow& row : read_socket_table(thread, "tcp")) {
    if (is_retakes(row)) picked_ports_.insert(row.port);
  }
  for (const SocketRow& row : read_socket_table(thread, "udp")) {
    if (is_retakes(row) && row.port == kNamePort) leave_out("udp 127.0.0.1:53");
  }
}

std::string SocketAccesses::without_picked_port(const std::string& target) const {
  const auto host_is = [&](std::string_view start) { return target.find(start) == 3; };
  if (!host_is(" 127.") && !host_is(" [::1]") && !host_is(" [::ffff:127.") && !host_is(" [::]") &&
      !host_is(" 0.0.0.0")) {
    return target;
  }
  const size_t colon = target.rfind(':');
  const auto port = parse_integer(std::string_view(target).substr(colon + 1));
  const bool is_picked = port && picked_ports_.contains(static_cast<int>(*port));
  return is_picked ? target.substr(0, colon + 1) + "<port>" : target;
}

void SocketAccesses::finish() {
  for (const auto& entry : aimed_) log_.list(entry.second.access);
  aimed_.clear();
}

}  // namespace retake::process::trace
