// The half of HttpConnection that writes replies.

#include "base/text.h"
#include "replay/http/connection.h"
#include "replay/websocket/codec.h"

namespace retake::replay {

namespace {

std::string_view outcome_of(Reply::Fault fault) {
  switch (fault) {
    case Reply::Fault::kDisconnect: return "disconnected";
    case Reply::Fault::kReset: return "reset";
    case Reply::Fault::kCloseMidBody: return "closed_mid_body";
    case Reply::Fault::kStall: return "stalled";
    case Reply::Fault::kNone: break;
  }
  return "matched";
}

bool status_has_body(int status) { return status >= 200 && status != 204 && status != 304; }

}  // namespace

void HttpConnection::add_step(const std::string& hold, std::int64_t delay_ms,
                              std::function<void()> act) {
  playback_.add({hold, delay_ms, [act = std::move(act)] {
                   act();
                   return true;
                 }});
}

void HttpConnection::expect_reply(std::shared_ptr<Exchange> exchange) {
  exchange_ = std::move(exchange);
  chunked_ = false;
  if (!exchange_) return;
  ProtocolEvent event = event_about(request_, "response");
  event.outcome = "incomplete";
  if (!context_.event_log.add(*exchange_, std::move(event))) exchange_.reset();
}

void HttpConnection::play(std::shared_ptr<const Reply> reply, std::shared_ptr<Exchange> exchange) {
  expect_reply(std::move(exchange));
  reply_ = std::move(reply);
  if (reply_->stream) {
    add_step(reply_->hold, reply_->delay_ms, [this] { send_head(*reply_, ""); });
    for (const Reply::Part& part : *reply_->stream) {
      add_step(part.hold, part.delay_ms, [this, &part] { send_part(part.data); });
    }
    add_step("", 0, [this] { end_reply(reply_->fault); });
  } else {
    add_step(reply_->hold, reply_->delay_ms, [this] { send_whole(*reply_); });
  }
  playback_.play();
}

void HttpConnection::refuse(int status) {
  play(std::make_shared<Reply>(Reply{.status = status}), nullptr);
}

void HttpConnection::begin_stream(const Reply& reply, std::shared_ptr<Exchange> exchange) {
  expect_reply(std::move(exchange));
  send_head(reply, "");
}

void HttpConnection::send_whole(const Reply& reply) {
  const std::string_view body = reply.body;
  if (reply.fault == Reply::Fault::kNone) send_head(reply, body);
  if (reply.fault == Reply::Fault::kCloseMidBody) send_head(reply, body.substr(0, body.size() / 2));
  end_reply(reply.fault);
}

void HttpConnection::send_head(const Reply& reply, std::string_view first_bytes) {
  const bool is_head = request_.method == "HEAD";
  sends_body_ = !is_head && status_has_body(reply.status);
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
  const std::string* const stated_length = find_header(reply.headers, "content-length");
  if (is_head && reply.body.empty()) {
    if (stated_length != nullptr) append_header(out, "Content-Length", *stated_length);
  } else if (status_has_body(reply.status) && !reply.stream) {
    // With nothing to cut in half, a body that is closed in the middle lacks its one byte.
    const bool lacks_byte = reply.body.empty() && reply.fault == Reply::Fault::kCloseMidBody;
    append_header(out, "Content-Length", std::to_string(lacks_byte ? 1 : reply.body.size()));
  } else if (status_has_body(reply.status) && !is_http_1_0_) {
    append_header(out, "Transfer-Encoding", "chunked");
    chunked_ = sends_body_;
  }
  if (!keep_alive_ || is_http_1_0_) {
    append_header(out, "Connection", keep_alive_ ? "keep-alive" : "close");
  }
  out += "\r\n";
  if (sends_body_) out += first_bytes;
  channel_.write(out);

  if (!exchange_) return;
  exchange_->entries.back().event.status = reply.status;
  exchange_->entries.back().time = context_.holds.now();
  if (sends_body_) context_.event_log.add_response_data(*exchange_, first_bytes);
}

void HttpConnection::send_part(std::string_view data) {
  if (!sends_body_ || data.empty()) return;
  channel_.write(chunked_ ? format("{:x}\r\n{}\r\n", data.size(), data) : data);
  if (exchange_) context_.event_log.add_response_data(*exchange_, data);
}

void HttpConnection::end_reply(Reply::Fault fault) {
  if (exchange_) exchange_->entries.back().event.outcome = outcome_of(fault);
  exchange_.reset();
  on_leave_ = nullptr;
  state_ = fault == Reply::Fault::kNone && keep_alive_ ? State::kReading : State::kClosing;
  switch (fault) {
    case Reply::Fault::kNone:
      if (chunked_) channel_.write("0\r\n\r\n");
      if (!keep_alive_) channel_.finish();
      break;
    case Reply::Fault::kDisconnect:
    case Reply::Fault::kCloseMidBody: channel_.finish(); break;
    case Reply::Fault::kReset: channel_.reset(); break;
    case Reply::Fault::kStall: break;
  }
  channel_.offer_input();
}

void HttpConnection::switch_to_websocket(const NameValues& headers) {
  std::string out =
      "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n";
  append_header(out, "Sec-WebSocket-Accept",
                websocket_accept(header_value(request_.headers, "sec-websocket-key")));
  for (const auto& [name, value] : headers) {
    if (!is_transport_header(name)) append_header(out, name, value);
  }
  channel_.write(out + "\r\n");
}

}  // namespace retake::replay
