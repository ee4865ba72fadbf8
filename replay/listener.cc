#include "replay/listener.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/encoding.h"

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

// The kernel's own choice follows a setting of the host, which may allow four digits.
int random_high_port() {
  constexpr int kLowest = 32'768;
  const std::string bytes = random_bytes(2);
  return kLowest | static_cast<unsigned char>(bytes[0]) << 8 | static_cast<unsigned char>(bytes[1]);
}

}  // namespace

Result<int> bind_loopback(const Fd& socket, int port, bool any_address) {
  for (int attempts = port == 0 ? 1000 : 1; attempts > 0; --attempts) {
    const int chosen = port == 0 ? random_high_port() : port;
    if (try_bind(socket, chosen, any_address)) return chosen;
    if (errno != EADDRINUSE) break;
  }
  const int cause = errno;
  return fail_errno("listen on", port == 0 ? "a loopback port" : format("port {}", port), cause);
}

Result<> Listeners::add(Fd socket, Greeter greet) {
  if (::listen(socket.get(), SOMAXCONN) != 0) return fail_errno("listen on", "a loopback port");
  Listener& listener = listeners_.emplace_back(Listener{std::move(socket), std::move(greet), {}});
  listener.watch = Watch(context_.loop, listener.socket.get(), Watch::kReadable,
                         [this, &listener](unsigned) { accept_one(listener); });
  return {};
}

bool Listeners::is_full() {
  std::erase_if(connections_, [](const auto& one) { return !one->channel().is_open(); });
  return std::ssize(connections_) >= context_.limits.connections;
}

bool Listeners::accept_one(Listener& listener) {
  // What came on older connections was sent before this one was made: it goes first in the record,
  // and those that have closed do not count against the limit.
  pump_all();
  if (is_full()) pump_all();
  const bool full = is_full();
  if (!spare_) spare_.reset(::fcntl(listener.socket.get(), F_DUPFD_CLOEXEC, 0));
  Fd socket(::accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  const bool out_of_descriptors = !socket && (errno == EMFILE || errno == ENFILE);
  if (out_of_descriptors) {
    spare_.reset();  // Left in the queue, the connection would keep the loop spinning.
    socket.reset(::accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
  }
  if (!socket) return false;
  ++context_.activity;
  if (full || out_of_descriptors) context_.journal.truncate("connections");
  if (!out_of_descriptors &&
      std::ssize(connections_) < context_.limits.connections + kConnectionsServedPastTheLimit) {
    connections_.push_back(listener.greet(std::move(socket)));
    connections_.back()->channel().pump();
  }
  return true;
}

bool Listeners::in_flight() const {
  return std::any_of(connections_.begin(), connections_.end(),
                     [](const auto& one) { return one->channel().awaits_acknowledgement(); });
}

bool Listeners::pump_all() {
  bool any = false;
  for (const auto& connection : connections_) any |= connection->channel().pump();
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
  for (const auto& connection : connections_) connection->channel().end();
  connections_.clear();
  listeners_.clear();
}

}  // namespace retake::replay
