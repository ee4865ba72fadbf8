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

NameValues forwarded_headers(const Request& request) {
  NameValues headers = request.headers;
  std::erase_if(headers, [](const auto& header) {
    return is_transport_header(header.first) ||
           equals_ignoring_case(header.first, "accept-encoding");
  });
  // The cassette holds plain bodies, so only a coding that can always be undone is asked for.
  const bool takes_gzip = contains(header_value(request.headers, "accept-encoding"), "gzip");
  headers.emplace_back("Accept-Encoding", takes_gzip ? "gzip" : "identity");
  return headers;
}

bool states_length(const Request& request) {
  return !request.body.empty() || (request.method != "GET" && request.method != "HEAD");
}

NameValues http2_request_fields(const Request& request) {
  NameValues fields = forwarded_headers(request);
  fields.insert(fields.begin(), {{":method", request.method},
                                 {":scheme", request.url.scheme},
                                 {":authority", request.url.authority},
                                 {":path", request.url.target()}});
  if (request.is_grpc()) {
    fields.emplace_back("te", "trailers");
  } else if (states_length(request)) {
    fields.emplace_back("content-length", std::to_string(request.body.size()));
  }
  return fields;
}

std::string encode_upstream_request(const Request& request) {
  std::string out = format("{} {} HTTP/1.1\r\n", request.method, request.url.target());
  append_header(out, "Host", request.url.authority);
  for (const auto& [name, value] : forwarded_headers(request)) append_header(out, name, value);
  if (request.url.is_websocket()) {
    out += "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n";
    append_header(out, "Sec-WebSocket-Key", to_base64(random_bytes(16)));
  } else {
    out += "Connection: close\r\n";
  }
  if (states_length(request)) {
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

Upstream::Upstream(ServerContext& context, UpstreamSettings& settings, Listener& listener)
    : context_(context), settings_(settings), listener_(listener) {}

Result<> Upstream::open(const Request& request) {
  const HostPort host = split_authority(request.url.authority);
  port_ = host.port.value_or(request.url.secure() ? 443 : 80);
  if (settings_.permit) RETAKE_TRY(settings_.permit(host.name, {}));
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
  if (settings_.permit) RETAKE_TRY(settings_.permit(host.name, addresses_));
  request_ = request;
  request_is_whole_ = !request.is_grpc();
  wants_http2_ = request.is_http2;
  return connect();
}

Result<> Upstream::connect() {
  if (request_.url.secure()) {
    if (!settings_.tls) {
      RETAKE_ASSIGN(settings_.tls, TlsSession::client_context(""));
    }
    const std::string name = split_authority(request_.url.authority).name;
    RETAKE_ASSIGN(tls_, TlsSession::connect(*settings_.tls, name, wants_http2_));
  }
  if (!try_next_address()) return fail(Error{failure_});
  return {};
}

bool Upstream::try_next_address() {
  for (; !addresses_.empty(); addresses_.erase(addresses_.begin())) {
    const auto list = get_addresses(addresses_.front(), port_, AI_NUMERICHOST);
    if (!list) continue;
    const addrinfo& address = **list;
    if (!settings_.open_socket) {
      socket_.reset(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    } else {
      socket_ = settings_.open_socket(address.ai_family).value_or(Fd());
    }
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
    addresses_.erase(addresses_.begin());
    if (!try_next_address()) give_up(failure_);
    return;
  }
  TcpStream& channel =
      channels_.emplace_back(context_, std::move(socket_), static_cast<TcpStream::Reader&>(*this));
  if (tls_) return channel.start_tls(std::move(tls_));
  start_request(wants_http2_);
}

void Upstream::on_secured() { start_request(channels_.back().tls()->speaks_http2()); }

void Upstream::start_request(bool as_http2) {
  if (!as_http2) {
    if (request_.is_grpc()) return give_up("the server does not speak HTTP/2, which gRPC needs");
    channels_.back().write(encode_upstream_request(request_));
    request_.body = std::string();
    return;
  }
  auto session = Http2Session::create(Http2Session::Side::kClient);
  if (!session) return give_up(session.error().message);
  session_ = std::move(*session);
  stream_ = session_->send_request(http2_request_fields(request_),
                                   !request_.body.empty() || request_.is_grpc());
  send(request_.body);
  if (request_is_whole_) end_request();
}

void Upstream::send(std::string_view bytes) {
  if (over_) return;
  if (is_websocket_) return channels_.back().write(bytes);
  if (!session_) {
    request_.body += bytes;
    return;
  }
  session_->send_data(stream_, bytes);
  channels_.back().write(session_->take_output());
}

void Upstream::end_request() {
  request_is_whole_ = true;
  if (over_ || !session_) return;
  session_->send_end(stream_, {});
  channels_.back().write(session_->take_output());
}

void Upstream::on_input(std::string_view& input) {
  if (session_) return read_http2(std::exchange(input, {}));
  read_http1(input);
  if (is_websocket_ && !over_) listener_.on_body(std::exchange(input, {}));
}

void Upstream::read_http1(std::string_view& input) {
  while (!over_ && !is_websocket_) {
    if (!parser_) {
      parser_.emplace(request_.method == "HEAD" ? HttpParser::Kind::kResponseToHead
                                                : HttpParser::Kind::kResponse);
    }
    const HttpParser::Progress progress = parser_->parse(input);
    if (progress == HttpParser::Progress::kHead) {
      is_websocket_ = parser_->head.status == 101 && request_.url.is_websocket();
      has_head_ = is_websocket_ || parser_->head.status >= 200;
      has_head_ ? listener_.on_head(parser_->head) : parser_.reset();
      continue;
    }
    if (!parser_->body.empty()) listener_.on_body(std::exchange(parser_->body, {}));
    if (progress == HttpParser::Progress::kNeedMore) return;
    if (progress == HttpParser::Progress::kDone) return finish(parser_->trailers);
    give_up("its reply is not valid HTTP/1.1");
  }
}

void Upstream::read_http2(std::string_view bytes) {
  using Kind = Http2Session::Event::Kind;
  for (Http2Session::Event& event : session_->receive(bytes)) {
    if (over_) return;
    if (event.kind == Kind::kData) {
      listener_.on_body(event.data);
    } else if (event.kind == Kind::kEnd) {
      has_head_ ? finish(trailers_) : give_up("its reply has no status");
    } else if (event.kind != Kind::kHeaders) {
      give_up(event.kind == Kind::kInvalid ? "its reply is not valid HTTP/2"
                                           : "the server reset the stream");
    } else if (has_head_) {
      trailers_ = std::move(event.headers);
    } else {
      Head head{.status = static_cast<int>(
                    parse_integer(header_value(event.headers, ":status")).value_or(0))};
      if (const auto length = parse_integer(header_value(event.headers, "content-length")))
        head.content_length = *length;
      head.headers = std::move(event.headers);
      has_head_ = head.status >= 200;
      if (has_head_) listener_.on_head(head);
    }
  }
  if (over_) return;
  channels_.back().write(session_->take_output());
  if (!session_->fault().empty()) give_up_http2("its reply is not valid HTTP/2");
}

/// Without TLS nothing tells which version a server speaks. One of HTTP/1.1 refuses the preface,
/// before any request, so the request can be sent again.
void Upstream::give_up_http2(const std::string& why) {
  if (session_->peer_has_greeted() || request_.url.secure() || request_.is_grpc())
    return give_up(why);
  channels_.back().close();
  session_.reset();
  wants_http2_ = false;
  if (const Result<> connecting = connect(); !connecting) give_up(connecting.error().message);
}

void Upstream::on_end() {
  const std::string& failure = channels_.back().failure();
  if (is_websocket_ || (failure.empty() && has_head_ && parser_ && parser_->finish()))
    return finish({});
  const std::string why =
      failure.empty() ? "the server closed the connection before its reply was whole" : failure;
  session_ ? give_up_http2(why) : give_up(why);
}

void Upstream::finish(const NameValues& trailers) {
  if (over_) return;
  close();
  listener_.on_done(trailers);
}

void Upstream::give_up(std::string why) {
  if (over_) return;
  close();
  listener_.on_failure({std::move(why)});
}

void Upstream::close() {
  over_ = true;
  connecting_.reset();
  socket_.reset();
  if (!channels_.empty()) channels_.back().close();
}

}  // namespace retake::replay
