// The half of HttpConnection that reads requests.

#include "base/text.h"
#include "replay/http/connection.h"
#include "replay/http/inflater.h"

namespace retake::replay {

namespace {

constexpr char kTlsHandshakeRecord = 0x16;

bool is_websocket_handshake(const Request& request) {
  return request.method == "GET" && header_lists(request.headers, "upgrade", "websocket") &&
         find_header(request.headers, "sec-websocket-key") != nullptr;
}

}  // namespace

HttpConnection::HttpConnection(ServerContext& context, Fd socket, const HttpPort& port)
    : context_(context),
      port_(port),
      channel_(context, std::move(socket), *this),
      playback_(context.holds) {}

void HttpConnection::on_input(std::string_view& input) {
  if (std::exchange(at_start_, false) && start_tls_if_asked(input)) return;
  while (state_ == State::kReading && !at_start_ && !channel_.is_backed_up() &&
         read_request(input)) {
  }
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

bool HttpConnection::read_request(std::string_view& input) {
  if (!parser_) {
    if (input.empty()) return false;
    parser_.emplace(HttpParser::Kind::kRequest);
    has_head_ = false;
  }
  const HttpParser::Progress progress = parser_->parse(input);
  if (parser_->body.size() > context_.max_body_bytes()) {
    reject_too_large();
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
  if (head.method == "CONNECT" && channel_.tls() == nullptr) {
    open_tunnel();
    return;
  }
  std::optional<Url> url = head.target == "*" ? Url{.path = "*"} : parse_url(head.target);
  if (!url) {
    reject_malformed(400, "its target is neither a path nor a URL");
    return;
  }
  request_ = {head.method, std::move(*url), port_.direct, std::move(head.headers), ""};
  has_head_ = true;
  keep_alive_ = head.keep_alive;
  is_http_1_0_ = head.is_http_1_0;

  std::string& authority = request_.url.authority;
  if (authority.empty()) authority = to_lower(header_value(request_.headers, "host"));
  if (authority.empty()) authority = tunnel_;
  if (const HostPort host = split_authority(authority);
      host.port == port_.direct_number && (host.name == "127.0.0.1" || host.name == "localhost")) {
    authority.clear();
    request_.direct = true;
  }
  const bool secure = channel_.tls() != nullptr || request_.url.secure();
  request_.url.scheme = is_websocket_handshake(request_) ? "ws" : "http";
  if (secure) request_.url.scheme += 's';

  if (head.content_length.value_or(0) > context_.max_body_bytes()) {
    reject_too_large();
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
  if (Inflater::knows(header_value(request_.headers, "content-encoding"))) {
    Inflater inflater;
    std::string plain;
    const auto outcome = inflater.push(request_.body, plain, context_.max_body_bytes());
    if (outcome == Inflater::Outcome::kTooLarge) {
      reject_too_large();
      return;
    }
    if (!request_.body.empty() && (outcome == Inflater::Outcome::kCorrupt || !inflater.ended())) {
      reject_malformed(400, "its body is not in the encoding that it names");
      return;
    }
    request_.body = std::move(plain);
    remove_header(request_.headers, "content-encoding");
  }
  parser_.reset();
  has_head_ = false;
  state_ = State::kAnswering;
  context_.event_log.count_request(request_.url.path);
  port_.serve(request_, *this);
}

void HttpConnection::reject_malformed(int status, std::string_view why) {
  ProtocolEvent event{.protocol = "http", .direction = "request"};
  if (has_head_) event = event_about(request_, "request");
  event.data = why;
  event.outcome = "malformed";
  context_.event_log.add_unscripted(
      std::move(event),
      {.summary = format("{} was refused: {}", has_head_ ? describe(request_) : "a request", why)});
  reject(status);
}

void HttpConnection::reject_too_large() {
  request_.body.clear();
  ProtocolEvent event = request_event(request_);
  event.outcome = "too_large";
  context_.event_log.add(*context_.event_log.begin(), std::move(event));
  context_.event_log.truncate("protocol_body_bytes");
  context_.event_log.count_request(request_.url.path);
  reject(413);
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
  const std::string host = tls.name();
  context_.event_log.add_unscripted(
      {.protocol = "tls", .direction = "request", .host = host, .outcome = "malformed"},
      {.summary = format("TLS failed{}{}", host.empty() ? "" : " for ", host),
       .detail = format("{}\nA client with a list of authorities of its own must be told to trust "
                        "the file in SSL_CERT_FILE.",
                        tls.failure().empty() ? "The client's hello was cut short."
                                              : "The cause: " + tls.failure() + ".")});
}

void HttpConnection::on_end() {
  playback_.play_out();
  if (on_leave_) std::exchange(on_leave_, nullptr)();
  const TlsSession* const tls = channel_.tls();
  // Leaving in mid-handshake is no failure: clients open spare connections, and exit at any time.
  if (tls != nullptr && (!tls->has_spoken() || !tls->failure().empty())) {
    note_failed_tls();
  } else if (state_ == State::kReading && parser_) {
    reject_malformed(400, "it was cut short");
  }
}

}  // namespace retake::replay
