#include "replay/cassette/forwarding.h"

#include "base/text.h"
#include "replay/http/stream.h"

namespace retake::replay {

namespace {

constexpr Nanos kWebSocketSilence = 500 * kMillisecond;

/// Other bodies are given a length, since whether a server sends them in chunks varies.
bool is_streamed(const Head& head) {
  const std::string type = media_type(head.headers);
  return type == "text/event-stream" ||
         (!head.content_length &&
          (type.empty() || type == "text/plain" || contains(type, "ndjson") ||
           contains(type, "jsonl") || contains(type, "json-seq") || contains(type, "stream")));
}

}  // namespace

Forwarding::Forwarding(Recording& recording, Responder& client)
    : Forwarder(client.request()),
      recording_(recording),
      client_(&client),
      upstream_(recording.context, recording.upstream, *this) {}

void Forwarding::start() {
  if (!request().url.is_websocket()) exchange_ = record_request(EventOutcome::kMatched);
  client_->watch_client([this] { on_client_left(); });
  if (const Result<> opened = upstream_.open(request()); !opened) on_failure(opened.error());
}

std::shared_ptr<Exchange> Forwarding::record_request(EventOutcome outcome) {
  EventLog& event_log = recording_.context.event_log;
  if (!exchange_) {
    exchange_ = event_log.begin();
    event_log.add(*exchange_, request_event(request()));
  }
  if (!exchange_->entries.empty()) exchange_->entries.front().event.outcome = outcome;
  return exchange_;
}

bool Forwarding::in_flight() const {
  if (over_) return false;
  if (!relay_ && !entry_.reply.stream) return true;
  return monotonic_now() - last_traffic_ < (relay_ ? kWebSocketSilence : kStreamSilence);
}

void Forwarding::on_head(const Head& head) {
  last_traffic_ = monotonic_now();
  if (over_) return upstream_.close();
  Reply& reply = entry_.reply;
  reply = {.status = head.status,
           .reason = head.reason,
           .headers = recording_.scrubber.recorded_response_headers(head.headers)};
  decompressor_ = Decompressor::of(header_value(reply.headers, "content-encoding"));
  if (decompressor_) remove_header(reply.headers, "content-encoding");
  if (decompressor_ || request().method != "HEAD") remove_header(reply.headers, "content-length");
  if (reply.status == 101) {
    if (const Result<> started = start_relay(); !started) on_failure(started.error());
  } else if (is_streamed(head) && request().method != "HEAD" && status_has_body(head.status)) {
    reply.stream.emplace();
    client_->begin_stream(reply, record_request(EventOutcome::kMatched));
  }
}

bool Forwarding::keep_bytes(size_t count) {
  const Result<> kept = recording_.count_bytes(count);
  if (!kept) on_failure(kept.error());
  return kept.has_value();
}

void Forwarding::on_body(std::string_view bytes) {
  last_traffic_ = monotonic_now();
  if (relay_) return relay_from_server(bytes);
  std::string plain;
  if (decompressor_) {
    const Decompressor::Outcome outcome = decompressor_->push(bytes, plain, kMaxRecordedBytes);
    if (outcome == Decompressor::Outcome::kCorrupt)
      return on_failure({"its reply is not in the encoding that it names"});
    if (outcome == Decompressor::Outcome::kNoLibrary)
      return on_failure({"its reply needs libbrotli or libzstd, which is not installed"});
    if (outcome == Decompressor::Outcome::kTooLarge) recording_.bytes += kMaxRecordedBytes;
    bytes = plain;
  }
  if (!keep_bytes(bytes.size())) return;
  entry_.reply.body += bytes;
  if (entry_.reply.stream) client_->send_part(bytes);
}

void Forwarding::on_done(const NameValues& trailers) {
  if (relay_) {
    constexpr int kCloseGoingAway = 1001;
    return end_relay(relay_->client_close.value_or(
        WebSocketFrame{WebSocketFrame::Kind::kClose, "", kCloseGoingAway}));
  }
  Reply& reply = entry_.reply;
  reply.trailers = recording_.scrubber.recorded_response_headers(trailers);
  complete();
  Responder* const client = std::exchange(client_, nullptr);
  if (reply.stream) return client->end_reply(Reply::Fault::kNone, reply.trailers);
  client->play(std::make_shared<Reply>(reply), record_request(EventOutcome::kMatched));
}

void Forwarding::complete() {
  over_ = recorded_ = true;
  recording_.learn_from(entry_);
}

void Forwarding::on_failure(const Error& error) {
  upstream_.close();
  if (std::exchange(over_, true)) return;
  recorded_ = false;
  recording_.add_problem(request(), error);
  if (relay_) return relay_->client.finish();
  record_request(EventOutcome::kRefused);
  Responder* const client = std::exchange(client_, nullptr);
  entry_.reply.stream ? client->end_reply(Reply::Fault::kCloseMidBody) : client->refuse(502);
}

void Forwarding::on_client_left() {
  client_ = nullptr;
  if (over_) return;
  Reply& reply = entry_.reply;
  // A request that is still on its way goes on, since its client need not have wanted a reply.
  if (last_traffic_ != 0) upstream_.close();
  if (reply.stream) {
    // Where in an event the server had got to is chance.
    const std::vector<Reply::Part> parts = split_stream(reply.headers, reply.body + " ");
    if (parts.size() > 1) reply.body.resize(reply.body.size() + 1 - parts.back().data.size());
  } else if (!relay_) {
    reply = {};
  }
  // The client gave up waiting, so in a replay too it must wait.
  if (!relay_) reply.fault = Reply::Fault::kStall;
  complete();
}

Result<> Forwarding::start_relay() {
  ServerContext& context = recording_.context;
  RETAKE_ASSIGN(auto client_codec,
                FrameCodec::create(FrameCodec::Side::kServer, context.max_body_bytes()));
  RETAKE_ASSIGN(auto server_codec,
                FrameCodec::create(FrameCodec::Side::kClient, kMaxRecordedBytes));
  relay_.emplace(Relay{*client_->switch_to_websocket(entry_.reply.headers), std::move(client_codec),
                       std::move(server_codec), DialogueLog(context, request())});
  relay_->client.set_reader(client_reader_);
  relay_->client.offer_input();
  return {};
}

void Forwarding::relay_from_client(std::string_view& input) {
  last_traffic_ = monotonic_now();
  for (WebSocketFrame& frame : relay_->client_codec->decode(std::exchange(input, {}))) {
    if (over_) {
      if (frame.kind == WebSocketFrame::Kind::kClose) relay_->client.finish();
      if (frame.is_message()) relay_->log.received(frame);
      continue;
    }
    upstream_.send(relay_->server_codec->encode(frame));
    if (frame.kind == WebSocketFrame::Kind::kClose) relay_->client_close = frame;
    if (!frame.is_message() || !keep_bytes(sizeof frame + frame.data.size())) continue;
    relay_->log.received(frame);
    entry_.messages.push_back({true, std::move(frame)});
  }
  if (const int fault = relay_->client_codec->fault(); fault != 0 && !over_) {
    relay_->log.fault(fault);
    on_failure({"the client sent a frame that is too large or not valid"});
  }
}

void Forwarding::relay_from_server(std::string_view bytes) {
  for (WebSocketFrame& frame : relay_->server_codec->decode(bytes)) {
    if (over_) return;
    if (frame.kind == WebSocketFrame::Kind::kClose) {
      end_relay(frame);
      return;
    }
    relay_->client.write(relay_->client_codec->encode(frame));
    if (!frame.is_message() || !keep_bytes(sizeof frame + frame.data.size())) continue;
    relay_->log.sent(frame);
    entry_.messages.push_back({false, std::move(frame)});
  }
  if (relay_->server_codec->fault() != 0) on_failure({"the server sent a frame that is not valid"});
}

void Forwarding::end_relay(const WebSocketFrame& close) {
  const std::optional<WebSocketFrame>& client_close = relay_->client_close;
  if (!client_close) upstream_.send(relay_->server_codec->encode(close));
  upstream_.close();
  relay_->client.write(relay_->client_codec->encode(close));
  if (client_close) relay_->client.finish();
  if (client_close && (close.code == client_close->code || close.code <= kCloseNormal)) {
    relay_->log.received(*client_close);
  } else {
    relay_->log.sent(close);
    entry_.messages.push_back({false, close});
  }
  complete();
}

}  // namespace retake::replay
