#include "replay/http/responder.h"

#include "base/text.h"
#include "replay/http/decompressor.h"

namespace retake::replay {

EventOutcome outcome_of(Reply::Fault fault) {
  switch (fault) {
    case Reply::Fault::kDisconnect: return EventOutcome::kDisconnected;
    case Reply::Fault::kReset: return EventOutcome::kReset;
    case Reply::Fault::kCloseMidBody: return EventOutcome::kClosedMidBody;
    case Reply::Fault::kStall: return EventOutcome::kStalled;
    case Reply::Fault::kNone: break;
  }
  return EventOutcome::kMatched;
}

bool status_has_body(int status) { return status >= 200 && status != 204 && status != 304; }

void Responder::place_request(const HttpPort& port, const std::string& tunnel, bool secure) {
  std::string& authority = request_.url.authority;
  request_.direct = port.direct;
  if (authority.empty()) authority = to_lower(header_value(request_.headers, "host"));
  if (authority.empty()) authority = tunnel;
  if (const HostPort host = split_authority(authority);
      host.port == port.direct_number && (host.name == "127.0.0.1" || host.name == "localhost")) {
    authority.clear();
    request_.direct = true;
  }
  const bool is_handshake = !request_.is_http2 && request_.method == "GET" &&
                            header_lists(request_.headers, "upgrade", "websocket") &&
                            find_header(request_.headers, "sec-websocket-key") != nullptr;
  secure = secure || request_.url.secure();
  request_.url.scheme = is_handshake ? "ws" : "http";
  if (secure) request_.url.scheme += 's';
}

int Responder::decompress_request() {
  const std::string_view coding = header_value(request_.headers, "content-encoding");
  if (context_.for_version_1 && (coding == "br" || coding == "zstd" || contains(coding, ","))) {
    return 0;
  }
  auto decompressor = Decompressor::of(coding);
  if (!decompressor) return 0;
  std::string plain;
  switch (decompressor->push_whole(request_.body, plain, context_.max_body_bytes())) {
    case Decompressor::Outcome::kTooLarge: record_too_large(); return 413;
    case Decompressor::Outcome::kCorrupt:
      record_malformed("its body is not in the encoding that it names", true);
      return 400;
    case Decompressor::Outcome::kNoLibrary:
      record_malformed("the library for its Content-Encoding is not installed", true);
      return 415;
    case Decompressor::Outcome::kGood: break;
  }
  request_.body = std::move(plain);
  remove_header(request_.headers, "content-encoding");
  return 0;
}

void Responder::record_too_large() {
  request_.body.clear();
  ProtocolEvent event = request_event(request_);
  event.outcome = EventOutcome::kTooLarge;
  context_.event_log.add(*context_.event_log.begin(), std::move(event));
  context_.event_log.truncate("protocol_body_bytes");
  context_.event_log.count_request(request_.url.path);
}

void Responder::record_malformed(std::string_view why, bool has_head) {
  ProtocolEvent event{.protocol = "http", .direction = "request"};
  if (has_head) event = event_about(request_, "request");
  event.data = why;
  event.outcome = EventOutcome::kMalformed;
  context_.event_log.add_unscripted(
      std::move(event),
      {.summary = format("{} was refused: {}", has_head ? describe(request_) : "a request", why)});
}

void Responder::hurry() {
  if (serve_now_) std::exchange(serve_now_, nullptr)();
}

void Responder::on_client_left() {
  client_has_left_ = true;
  hurry();
  playback_.play_out();
  if (on_leave_) std::exchange(on_leave_, nullptr)();
}

void Responder::add_step(const std::string& hold, std::int64_t delay_ms,
                         std::function<void()> act) {
  playback_.add({hold, delay_ms, [act = std::move(act)] {
                   act();
                   return true;
                 }});
}

void Responder::expect_reply(std::shared_ptr<Exchange> exchange) {
  exchange_ = std::move(exchange);
  if (!exchange_) return;
  ProtocolEvent event = event_about(request_, "response");
  event.outcome = EventOutcome::kIncomplete;
  if (!context_.event_log.add(*exchange_, std::move(event))) exchange_.reset();
}

void Responder::play(std::shared_ptr<const Reply> reply, std::shared_ptr<Exchange> exchange) {
  expect_reply(std::move(exchange));
  reply_ = std::move(reply);
  // Each step holds the reply, since ending it may bring the connection's next request.
  if (reply_->stream) {
    add_step(reply_->hold, reply_->delay_ms, [this] { send_head(*reply_, ""); });
    for (const Reply::Part& part : *reply_->stream) {
      add_step(part.hold, part.delay_ms, [this, &part] { send_part(part.data); });
    }
    add_step("", 0, [this, held = reply_] { end_reply(held->fault, held->trailers); });
  } else {
    add_step(reply_->hold, reply_->delay_ms, [this, held = reply_] { send_whole(*held); });
  }
  playback_.play();
}

void Responder::refuse(int status) {
  play(std::make_shared<Reply>(Reply{.status = status}), nullptr);
}

void Responder::begin_stream(const Reply& reply, std::shared_ptr<Exchange> exchange) {
  expect_reply(std::move(exchange));
  send_head(reply, "");
}

void Responder::send_whole(const Reply& reply) {
  const std::string_view body = reply.body;
  if (reply.fault == Reply::Fault::kNone) send_head(reply, body);
  if (reply.fault == Reply::Fault::kCloseMidBody) send_head(reply, body.substr(0, body.size() / 2));
  end_reply(reply.fault, reply.trailers);
}

void Responder::send_head(const Reply& reply, std::string_view first_bytes) {
  const bool is_head = request_.method == "HEAD";
  sends_body_ = !is_head && status_has_body(reply.status);
  std::optional<std::string> length;
  if (is_head && reply.body.empty()) {
    if (const std::string* stated = find_header(reply.headers, "content-length")) length = *stated;
  } else if (status_has_body(reply.status) && !reply.stream) {
    // With nothing to cut in half, a body that is closed in the middle lacks its one byte.
    const bool lacks_byte = reply.body.empty() && reply.fault == Reply::Fault::kCloseMidBody;
    length = std::to_string(lacks_byte ? 1 : reply.body.size());
  }
  write_head(reply, length, sends_body_ ? first_bytes : "");

  if (!exchange_) return;
  exchange_->entries.back().event.status = reply.status;
  exchange_->entries.back().time = context_.holds.now();
  if (sends_body_) context_.event_log.add_response_data(*exchange_, first_bytes);
}

void Responder::send_part(std::string_view data) {
  if (!sends_body_ || data.empty()) return;
  write_data(data);
  if (exchange_) context_.event_log.add_response_data(*exchange_, data);
}

void Responder::end_reply(Reply::Fault fault, const NameValues& trailers) {
  if (exchange_) exchange_->entries.back().event.outcome = outcome_of(fault);
  exchange_.reset();
  if (fault != Reply::Fault::kStall) on_leave_ = nullptr;
  write_end(fault, trailers);
}

}  // namespace retake::replay
