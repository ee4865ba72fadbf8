#include "capture/services/service_probe.h"

#include <netinet/in.h>
#include <sys/socket.h>

namespace retake::capture {

namespace {

bool start_loopback_connection(const Fd& socket, bool over_ipv6, int port) {
  sockaddr_in four{};
  four.sin_family = AF_INET;
  four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  sockaddr_in6 six{};
  six.sin6_family = AF_INET6;
  six.sin6_addr = in6addr_loopback;
  four.sin_port = six.sin6_port = htons(static_cast<std::uint16_t>(port));
  const int code = over_ipv6
                       ? ::connect(socket.get(), reinterpret_cast<sockaddr*>(&six), sizeof six)
                       : ::connect(socket.get(), reinterpret_cast<sockaddr*>(&four), sizeof four);
  return code == 0 || errno == EINPROGRESS;
}

/// Where the kernel picks the probed port as the probe's own, the socket connects to itself.
bool has_reached_a_listener(const Fd& socket) {
  sockaddr_in6 own{};
  sockaddr_in6 peer{};
  socklen_t own_size = sizeof own;
  socklen_t peer_size = sizeof peer;
  return ::getpeername(socket.get(), reinterpret_cast<sockaddr*>(&peer), &peer_size) == 0 &&
         ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&own), &own_size) == 0 &&
         own.sin6_port != peer.sin6_port;
}

}  // namespace

bool PortProbe::start(Loop& loop, process::Reaper& reaper, bool over_ipv6, int port,
                      std::string request, std::function<void(bool)> on_result) {
  cancel();
  Result<Fd> socket = reaper.open_socket(over_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM);
  if (!socket || !start_loopback_connection(*socket, over_ipv6, port)) return false;
  socket_ = std::move(*socket);
  request_ = std::move(request);
  on_result_ = std::move(on_result);
  watch_ = FdWatch(loop, socket_.get(), FdWatch::kWritable, [this](unsigned) { on_ready(); });
  return true;
}

void PortProbe::on_ready() {
  if (!std::exchange(connected_, true)) {
    const bool reached = has_reached_a_listener(socket_);
    if (!reached || request_.empty()) {
      report(reached);
      return;
    }
    ::send(socket_.get(), request_.data(), request_.size(), MSG_NOSIGNAL);
    watch_.set_events(FdWatch::kReadable);
    return;
  }
  // The reply is read to its end, so that the service sees no reset.
  char buffer[4096];
  const ssize_t size = ::recv(socket_.get(), buffer, sizeof buffer, MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  constexpr size_t kStatusAt = sizeof "HTTP/1.1";
  constexpr size_t kEnough = 65536;
  if (size > 0) reply_.append(buffer, static_cast<size_t>(size));
  if (size > 0 && reply_.size() < kEnough) return;
  report(reply_.starts_with("HTTP/") && reply_.size() > kStatusAt &&
         (reply_[kStatusAt] == '2' || reply_[kStatusAt] == '3'));
}

void PortProbe::report(bool success) {
  const auto on_result = std::move(on_result_);
  cancel();
  on_result(success);
}

void PortProbe::cancel() {
  watch_.reset();
  socket_.reset();
  reply_.clear();
  connected_ = false;
}

}  // namespace retake::capture
