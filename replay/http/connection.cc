#include "replay/http/connection.h"

#include "base/text.h"
#include "replay/http2/connection.h"
#include "replay/tls/cert_authority.h"
#include "replay/websocket/codec.h"

namespace retake::replay {

namespace {
constexpr char kTlsHandshakeRecord = 0x16;
constexpr std::string_view kStartOfHttp2Preface = "PRI * HTTP/2.0\r\n";
}  // namespace

HttpConnection::HttpConnection(ServerContext& context, Fd socket, const HttpPort& port)
    : Responder(context), port_(port), channel_(context, std::move(socket), *this) {}

void HttpConnection::on_input(std::string_view& input) {
  if (at_start_ && input.starts_with(kStartOfHttp2Preface)) return switch_to_http2();
  if (at_start_ && start_tls_if_asked(input)) return;
  // The parser takes nothing until a head is whole, so a start that may be the preface can wait.
  const bool may_be_preface = at_start_ && kStartOfHttp2Preface.starts_with(input);
  at_start_ = false;
  while (state_ == State::kReading && !at_start_ && !channel_.is_backed_up() &&
         read_request(input)) {
  }
  at_start_ = at_start_ || may_be_preface;
  if (state_ == State::kClosing) input = {};
}

bool HttpConnection::start_tls_if_asked(std::string_view input) {
  if (input.front() != kTlsHandshakeRecord || port_.authority == nullptr ||
      channel_.tls() != nullptr) {
    return false;
  }
  // A client that connects to an address does not name it in its hello.
  auto session = port_.authority->serve(tunnel_.empty() ? channel_.local_address()
                                                        : split_authority(tunnel_).name);
  if (session) channel_.start_tls(std::move(*session));
  return session.has_value();
}

void HttpConnection::switch_to_http2() {
  at_start_ = false;
  auto successor = Http2Connection::create(context_, channel_, port_, tunnel_);
  if (!successor) return reject_malformed(505, successor.error().message);
  state_ = State::kHandedOn;
  channel_.set_reader(**successor);
  keep(std::move(*successor));
  channel_.offer_input();
}

bool HttpConnection::read_request(std::string_view& input) {
  if (!parser_) {
    if (input.empty()) return false;
    parser_.emplace(HttpParser::Kind::kRequest);
    has_head_ = false;
  }
  const HttpParser::Progress progress = parser_->parse(input);
  if (parser_->body.size() > context_.max_body_bytes()) {
    record_too_large();
    reject(413);
    return false;
  }
  switch (progress) {
    case HttpParser::Progress::kNeedMore:
      if (!has_head_ && input.empty()) parser_.reset();
      return false;
    case HttpParser::Progress::kHead: take_head(); break;
    case HttpParser::Progress::kDone: take_body(); break;
    case HttpParser::Progress::kMalformed: reject_malformed(400, "it is not valid HTTP/1.1"); break;
    case HttpParser::Progress::kHeadTooLarge:
      reject_malformed(431, "its headers are larger than 64 KiB");
      break;
  }
  return true;
}

void HttpConnection::take_head() {
  Head& head = parser_->head;
  if (head.method == "CONNECT" && channel_.tls() == nullptr) return open_tunnel();
  std::optional<Url> url = head.target == "*" ? Url{.path = "*"} : parse_url(head.target);
  if (!url) return reject_malformed(400, "its target is neither a path nor a URL");
  request_ = {head.method, std::move(*url), false, std::move(head.headers), ""};
  has_head_ = true;
  keep_alive_ = head.keep_alive;
  is_http_1_0_ = head.is_http_1_0;
  place_request(port_, tunnel_, channel_.tls() != nullptr);

  if (head.content_length.value_or(0) > context_.max_body_bytes()) {
    record_too_large();
    reject(413);
  } else if (!is_http_1_0_ && header_lists(request_.headers, "expect", "100-continue")) {
    channel_.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
}

void HttpConnection::open_tunnel() {
  tunnel_ = to_lower(parser_->head.target);
  if (const std::string name = split_authority(tunnel_).name; !name.empty()) {
    context_.event_log.add_lookup(name);
  }
  parser_.reset();
  at_start_ = true;
  channel_.write("HTTP/1.1 200 Connection established\r\n\r\n");
  channel_.offer_input();
}

void HttpConnection::take_body() {
  request_.body = std::move(parser_->body);
  if (const int refusal = decompress_request()) return reject(refusal);
  parser_.reset();
  has_head_ = chunked_ = false;
  state_ = State::kAnswering;
  port_.serve(*this);
}

void HttpConnection::reject_malformed(int status, std::string_view why) {
  record_malformed(why, has_head_);
  reject(status);
}

void HttpConnection::reject(int status) {
  parser_.reset();
  state_ = State::kClosing;
  channel_.write(format("HTTP/1.1 {} {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status,
                        reason_phrase(status)));
  channel_.finish();
}

void HttpConnection::note_failed_tls() {
  const TlsSession& tls = *channel_.tls();
  context_.event_log.add_failed_tls(tls.name(), tls.failure().empty()
                                                    ? "The client's hello was cut short."
                                                    : "The cause: " + tls.failure() + ".");
}

void HttpConnection::on_end() {
  on_client_left();
  if (state_ == State::kHandedOn) return;
  // Serving a request that waited may have reset the connection, which drops its TLS.
  const TlsSession* const tls = channel_.tls();
  if (tls != nullptr && (!tls->has_spoken() || !tls->failure().empty())) {
    note_failed_tls();
  } else if (tls != nullptr && !tls->is_established()) {
    context_.event_log.add_abandoned_handshake(tls->name());
  } else if (state_ == State::kReading && parser_) {
    reject_malformed(400, "it was cut short");
  }
}

void HttpConnection::write_head(const Reply& reply, const std::optional<std::string>& length,
                                std::string_view first_bytes) {
  if (reply.status < 200 || header_lists(reply.headers, "connection", "close")) keep_alive_ = false;
  if (reply.stream && is_http_1_0_) keep_alive_ = false;

  std::string out = "HTTP/1.1 " + std::to_string(reply.status) + " ";
  out.append(reply.reason.empty() ? reason_phrase(reply.status) : reply.reason).append("\r\n");
  for (const auto& [name, value] : reply.headers) {
    if (!equals_ignoring_case(name, "content-length") &&
        !equals_ignoring_case(name, "connection") &&
        !equals_ignoring_case(name, "transfer-encoding")) {
      append_header(out, name, value);
    }
  }
  // Only a chunked body can have trailers.
  chunked_ = sends_body() && !is_http_1_0_ && (!length || !reply.trailers.empty());
  if (chunked_) {
    append_header(out, "Transfer-Encoding", "chunked");
  } else if (length) {
    append_header(out, "Content-Length", *length);
  }
  if (!keep_alive_ || is_http_1_0_) {
    append_header(out, "Connection", keep_alive_ ? "keep-alive" : "close");
  }
  out += "\r\n";
  if (!chunked_) out += first_bytes;
  channel_.write(out);
  if (chunked_ && !first_bytes.empty()) write_data(first_bytes);
}

void HttpConnection::write_data(std::string_view data) {
  channel_.write(chunked_ ? format("{:x}\r\n{}\r\n", data.size(), data) : data);
}

void HttpConnection::write_end(Reply::Fault fault, const NameValues& trailers) {
  state_ = fault == Reply::Fault::kNone && keep_alive_ ? State::kReading : State::kClosing;
  switch (fault) {
    case Reply::Fault::kNone:
      if (chunked_) {
        std::string end = "0\r\n";
        for (const auto& [name, value] : trailers) append_header(end, name, value);
        channel_.write(end + "\r\n");
      }
      if (!keep_alive_) channel_.finish();
      break;
    case Reply::Fault::kDisconnect:
    case Reply::Fault::kCloseMidBody: channel_.finish(); break;
    case Reply::Fault::kReset: channel_.reset(); break;
    case Reply::Fault::kStall: break;
  }
  channel_.offer_input();
}

TcpStream* HttpConnection::switch_to_websocket(const NameValues& headers) {
  if (!request_.url.is_websocket()) return nullptr;
  std::string out =
      "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n";
  append_header(out, "Sec-WebSocket-Accept",
                websocket_accept(header_value(request_.headers, "sec-websocket-key")));
  for (const auto& [name, value] : headers) {
    if (!is_transport_header(name)) append_header(out, name, value);
  }
  channel_.write(out + "\r\n");
  return &channel_;
}

}  // namespace retake::replay
