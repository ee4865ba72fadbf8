#include "replay/listener.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/os/files.h"

namespace retake::replay {

namespace {

constexpr std::int64_t kConnectionsServedPastTheLimit = 500;
constexpr int kMaxDrainRounds = 10'000;

bool try_bind(const Fd& socket, int port, bool any_address) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  address.sin_addr.s_addr = htonl(any_address ? INADDR_ANY : INADDR_LOOPBACK);
  return ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

/// Its choice is the better one, since a retake that runs this one can tell that it was by chance.
bool kernel_picks_five_digits() {
  const std::string range = read_file("/proc/sys/net/ipv4/ip_local_port_range").value_or("");
  return range.find_first_of(" \t") == 5;
}

int random_high_port() {
  constexpr int kLowest = 32'768;
  const std::string bytes = random_bytes(2);
  return kLowest | static_cast<unsigned char>(bytes[0]) << 8 | static_cast<unsigned char>(bytes[1]);
}

Fd accept_from(const Fd& listener) {
  return Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

/// The connections that wait to be accepted.
std::int64_t backlog_of(const Fd& listener) {
  tcp_info info{};
  socklen_t size = sizeof info;
  ::getsockopt(listener.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_unacked;
}

}  // namespace

Result<int> bind_loopback(const Fd& socket, int port, bool any_address) {
  if (port == 0 && kernel_picks_five_digits()) {
    sockaddr_in bound{};
    socklen_t size = sizeof bound;
    if (try_bind(socket, 0, any_address) &&
        ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) == 0) {
      return ntohs(bound.sin_port);
    }
  }
  for (int attempts = port == 0 ? 1000 : 1; attempts > 0; --attempts) {
    const int chosen = port == 0 ? random_high_port() : port;
    if (try_bind(socket, chosen, any_address)) return chosen;
    if (errno != EADDRINUSE) break;
  }
  const int cause = errno;
  return fail_errno("listen on", port == 0 ? "a loopback port" : format("port {}", port), cause);
}

Result<Fd> connect_to_loopback(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket ||
      ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return fail_errno("reach", "the run");
  }
  return socket;
}

Result<> Listeners::add(Fd socket, Greeter greet) {
  if (::listen(socket.get(), SOMAXCONN) != 0) return fail_errno("listen on", "a loopback port");
  Listener& listener = listeners_.emplace_back(Listener{std::move(socket), std::move(greet), {}});
  listener.watch = FdWatch(context_.loop, listener.socket.get(), FdWatch::kReadable,
                           [this, &listener](unsigned) { accept_one(listener); });
  return {};
}

bool Listeners::has_room() const {
  return std::ssize(connections_) < context_.limits.connections + kConnectionsServedPastTheLimit;
}

void Listeners::admit(Listener& listener, Fd socket) {
  ++context_.activity;
  connections_.push_back(listener.greet(std::move(socket)));
  connections_.back()->channel().before_sending([this] { check_limit(); });
}

void Listeners::forget_closed() {
  std::erase_if(connections_, [this](const auto& one) {
    if (one->channel().is_open()) return false;
    if (!one->channel().peer_has_sent()) ++context_.event_log.silent_connections;
    return true;
  });
}

// How far retake lags behind a client must not change the count. So it is taken before each reply,
// on which the client might close, and takes in the backlog. When a silent connection was closed
// cannot be known, so those count for the rest of the run.
void Listeners::check_limit() {
  EventLog& event_log = context_.event_log;
  const std::int64_t allowed = context_.limits.connections - event_log.silent_connections;
  std::int64_t at_most = std::ssize(connections_);
  for (const Listener& listener : listeners_) at_most += backlog_of(listener.socket);
  if (at_most <= allowed || event_log.has_passed("connections")) return;
  for (Listener& listener : listeners_) {
    while (has_room()) {
      Fd socket = accept_from(listener.socket);
      if (!socket) break;
      admit(listener, std::move(socket));
    }
  }
  const auto counts = [](const auto& one) {
    return !one->channel().peer_has_ended() || !one->channel().peer_has_sent();
  };
  if (std::count_if(connections_.begin(), connections_.end(), counts) > allowed) {
    event_log.truncate("connections");
  }
}

bool Listeners::accept_one(Listener& listener) {
  // What came on older connections was sent before this one was made: it goes first in the record,
  // and those that have closed make room. Their last bytes and their end take a read each.
  pump_all();
  if (!has_room()) pump_all();
  forget_closed();
  if (!spare_) spare_.reset(::fcntl(listener.socket.get(), F_DUPFD_CLOEXEC, 0));
  Fd socket = accept_from(listener.socket);
  const bool out_of_descriptors = !socket && (errno == EMFILE || errno == ENFILE);
  if (out_of_descriptors) {
    spare_.reset();  // Left in the queue, the connection would keep the loop spinning.
    socket = accept_from(listener.socket);
  }
  if (!socket) return false;
  if (out_of_descriptors || !has_room()) {
    ++context_.activity;
    context_.event_log.truncate("connections");
    return true;
  }
  admit(listener, std::move(socket));
  TcpStream& channel = connections_.back()->channel();
  check_limit();
  channel.pump();
  return true;
}

bool Listeners::in_flight() const {
  return std::any_of(connections_.begin(), connections_.end(),
                     [](const auto& one) { return one->channel().awaits_acknowledgement(); });
}

bool Listeners::pump_all() {
  bool any = false;
  // NOLINTNEXTLINE(modernize-loop-convert): a reply may add connections, through check_limit.
  for (size_t i = 0; i < connections_.size(); ++i) any |= connections_[i]->channel().pump();
  return any;
}

void Listeners::read_pending() {
  bool any = true;
  for (int round = 0; any && round < kMaxDrainRounds; ++round) {
    any = pump_all();
    for (Listener& listener : listeners_) any |= accept_one(listener);
  }
}

void Listeners::drain() {
  read_pending();
  listeners_.clear();
  for (const auto& connection : connections_) connection->channel().end();
  connections_.clear();
}

}  // namespace retake::replay
