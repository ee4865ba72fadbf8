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

bool PortProbe::connect(int port, OnResult on_result) {
  cancel();
  const bool over_ipv6 = next_is_over_ipv6();
  Result<Fd> socket = reaper_.open_socket(over_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM);
  if (!socket || !start_loopback_connection(*socket, over_ipv6, port)) return false;
  socket_ = std::move(*socket);
  on_result_ = std::move(on_result);
  watch_ = FdWatch(loop_, socket_.get(), FdWatch::kWritable, [this](unsigned) {
    const bool reached = has_reached_a_listener(socket_);
    const OnResult& tell = on_result_;
    cancel();
    tell(reached);
  });
  return true;
}

bool PortProbe::get(const replay::Url& url, OnResult on_result) {
  const int port = replay::split_authority(url.authority).port.value_or(80);
  replay::UpstreamSettings settings{
      .resolutions = {{"*", port, next_is_over_ipv6() ? "::1" : "127.0.0.1", port}},
      .open_socket = [this](int family) { return reaper_.open_socket(family, SOCK_STREAM); }};
  on_result_ = std::move(on_result);
  request_.emplace(loop_, clock_, std::move(settings), [this](const Result<replay::Head>& head) {
    on_result_(head && head->status < 400);
  });
  return request_->send({.method = "GET", .url = url}).has_value();
}

void PortProbe::cancel() {
  watch_.reset();
  socket_.reset();
  if (request_) request_->cancel();
}

}  // namespace retake::capture
