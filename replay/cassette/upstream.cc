#include "replay/cassette/upstream.h"

#include <netdb.h>
#include <sys/socket.h>

#include <cstring>

#include "base/encoding.h"
#include "base/text.h"

namespace retake::replay {

namespace {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Result<AddressList> get_addresses(const std::string& name, int port, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  if (const int code = ::getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &list)) {
    return fail(Status::kInconclusive, "cannot look up {}: {}", name, ::gai_strerror(code));
  }
  return AddressList(list, ::freeaddrinfo);
}

// This blocks the loop. The asynchronous way needs threads, which a run must not have.
Result<std::vector<std::string>> look_up_host(const std::string& name) {
  RETAKE_ASSIGN(const AddressList list, get_addresses(name, 0, 0));
  std::vector<std::string> addresses;
  for (const addrinfo* one = list.get(); one != nullptr; one = one->ai_next) {
    char text[NI_MAXHOST];
    if (::getnameinfo(one->ai_addr, one->ai_addrlen, text, sizeof text, nullptr, 0,
                      NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text);
    }
  }
  return addresses;
}

std::string encode_upstream_request(const Request& request) {
  std::string out = format("{} {} HTTP/1.1\r\n", request.method, request.url.target());
  append_header(out, "Host", request.url.authority);
  for (const auto& [name, value] : request.headers) {
    if (!is_transport_header(name) && !equals_ignoring_case(name, "accept-encoding")) {
      append_header(out, name, value);
    }
  }
  // The cassette holds plain bodies, so only a coding that can be undone is asked for.
  const bool takes_gzip = contains(header_value(request.headers, "accept-encoding"), "gzip");
  append_header(out, "Accept-Encoding", takes_gzip ? "gzip" : "identity");
  if (request.url.is_websocket()) {
    out += "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n";
    append_header(out, "Sec-WebSocket-Key", to_base64(random_bytes(16)));
  } else {
    out += "Connection: close\r\n";
  }
  if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
    append_header(out, "Content-Length", std::to_string(request.body.size()));
  }
  return out + "\r\n" + request.body;
}

}  // namespace

Result<Resolution> parse_resolution(std::string_view text) {
  const size_t second_colon = text.find(':', text.find(':') + 1);
  const HostPort from = split_authority(text.substr(0, second_colon));
  const std::string_view rest =
      second_colon == std::string_view::npos ? "" : text.substr(second_colon + 1);
  const HostPort to =
      is_ip_address(std::string(rest)) ? HostPort{std::string(rest)} : split_authority(rest);
  if (from.name.empty() || !from.port || !is_ip_address(to.name)) {
    return fail(Status::kBadInput,
                "--resolve {}: expected HOST:PORT:ADDRESS, such as api.example.test:443:127.0.0.1",
                printable(text));
  }
  return Resolution{from.name, *from.port, to.name, to.port.value_or(*from.port)};
}

Upstream::Upstream(ServerContext& context, UpstreamSettings& settings, TcpStream::Reader& reader)
    : context_(context), settings_(settings), reader_(reader) {}

Result<> Upstream::open(const Request& request) {
  const HostPort host = split_authority(request.url.authority);
  port_ = host.port.value_or(request.url.secure() ? 443 : 80);
  RETAKE_TRY(settings_.permit(host.name, {}));
  for (const Resolution& resolution : settings_.resolutions) {
    if ((resolution.name == host.name || resolution.name == "*") && resolution.port == port_) {
      addresses_ = {resolution.address};
      port_ = resolution.real_port;
      break;
    }
  }
  if (addresses_.empty()) {
    RETAKE_ASSIGN(addresses_, look_up_host(host.name));
  }
  RETAKE_TRY(settings_.permit(host.name, addresses_));
  if (request.url.secure()) {
    if (!settings_.tls) {
      RETAKE_ASSIGN(settings_.tls, TlsSession::client_context(""));
    }
    RETAKE_ASSIGN(tls_, TlsSession::connect(*settings_.tls, host.name));
  }
  request_bytes_ = encode_upstream_request(request);
  if (!try_next_address()) return fail(Error{failure_});
  return {};
}

bool Upstream::try_next_address() {
  while (!addresses_.empty()) {
    const auto list = get_addresses(addresses_.front(), port_, AI_NUMERICHOST);
    addresses_.erase(addresses_.begin());
    if (!list) continue;
    const addrinfo& address = **list;
    socket_.reset(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (socket_ && (::connect(socket_.get(), address.ai_addr, address.ai_addrlen) == 0 ||
                    errno == EINPROGRESS)) {
      connecting_ = FdWatch(context_.loop, socket_.get(), FdWatch::kWritable,
                            [this](unsigned) { on_connected(); });
      return true;
    }
    failure_ = format("cannot connect: {}", std::strerror(errno));
  }
  return false;
}

void Upstream::on_connected() {
  connecting_.reset();
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) {
    failure_ = format("cannot connect: {}", std::strerror(error));
    if (!try_next_address()) reader_.on_end();
    return;
  }
  channel_.emplace(context_, std::move(socket_), reader_);
  if (tls_) channel_->start_tls(std::move(tls_));
  channel_->write(std::exchange(request_bytes_, {}));
}

std::string Upstream::failure() const { return channel_ ? channel_->failure() : failure_; }

void Upstream::close() {
  connecting_.reset();
  socket_.reset();
  if (channel_) channel_->close();
}

}  // namespace retake::replay
