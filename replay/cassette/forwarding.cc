#include "replay/cassette/forwarding.h"

#include "base/text.h"
#include "replay/http/stream.h"

namespace retake::replay {

namespace {

/// Less than a cassette may hold, since escapes and the parts of streams take room as well.
constexpr size_t kMaxRecordedBytes = kMaxCassetteBytes / 4;
/// A stream or a WebSocket may stay open for ever, so its silence ends the wait for more.
constexpr Nanos kStreamSilence = 2 * kSecond;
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

Forwarding::Forwarding(Recording& recording, const Request& request, HttpConnection& client)
    : recording_(recording),
      client_(&client),
      entry_{request},
      upstream_(recording.context, recording.upstream, *this) {}

void Forwarding::start() {
  if (!request().url.is_websocket()) exchange_ = record_request("matched");
  client_->watch_client([this] { on_client_left(); });
  if (const Result<> opened = upstream_.open(request()); !opened) give_up(opened.error());
}

std::shared_ptr<Exchange> Forwarding::record_request(std::string_view outcome) {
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

void Forwarding::on_input(std::string_view& input) {
  last_traffic_ = monotonic_now();
  while (!over_ && !relay_) {
    if (!parser_) {
      parser_.emplace(request().method == "HEAD" ? HttpParser::Kind::kResponseToHead
                                                 : HttpParser::Kind::kResponse);
    }
    const HttpParser::Progress progress = parser_->parse(input);
    if (progress == HttpParser::Progress::kHead) {
      take_head();
      continue;
    }
    take_body();
    if (progress == HttpParser::Progress::kNeedMore || over_) return;
    if (progress == HttpParser::Progress::kDone) {
      complete();
    } else {
      give_up({"its reply is not valid HTTP/1.1"});
    }
  }
  if (!over_) relay_from_server(input);
}

void Forwarding::take_head() {
  const Head& head = parser_->head;
  const bool switches = head.status == 101 && request().url.is_websocket();
  if (head.status < 200 && !switches) {
    parser_.reset();
    return;
  }
  has_head_ = true;
  Reply& reply = entry_.reply;
  reply = {.status = head.status,
           .reason = head.reason,
           .headers = recording_.scrubber.steady_response_headers(head.headers)};
  if (Inflater::knows(header_value(reply.headers, "content-encoding"))) {
    inflater_.emplace();
    remove_header(reply.headers, "content-encoding");
  }
  if (inflater_ || request().method != "HEAD") remove_header(reply.headers, "content-length");
  if (switches) {
    if (const Result<> started = start_relay(); !started) give_up(started.error());
  } else if (is_streamed(head) && request().method != "HEAD" && head.status != 204 &&
             head.status != 304) {
    reply.stream.emplace();
    if (client_ != nullptr) client_->begin_stream(reply, record_request("matched"));
  }
}

bool Forwarding::keep_bytes(size_t count) {
  recording_.bytes += count;
  if (recording_.bytes <= kMaxRecordedBytes) return true;
  give_up({format("a recording may hold at most {} MiB", kMaxRecordedBytes >> 20)});
  return false;
}

void Forwarding::take_body() {
  std::string piece = std::exchange(parser_->body, {});
  if (inflater_ && inflater_->push(std::exchange(piece, {}), piece, kMaxRecordedBytes) ==
                       Inflater::Outcome::kCorrupt) {
    give_up({"its reply is not in the encoding that it names"});
  } else if (keep_bytes(piece.size())) {
    entry_.reply.body += piece;
    if (entry_.reply.stream && client_ != nullptr) client_->send_part(piece);
  }
}

void Forwarding::complete() {
  over_ = true;
  recorded_ = true;
  upstream_.close();
  HttpConnection* const client = std::exchange(client_, nullptr);
  if (client == nullptr) return;
  if (entry_.reply.stream) {
    client->end_reply(Reply::Fault::kNone);
  } else {
    client->play(std::make_shared<Reply>(entry_.reply), record_request("matched"));
  }
}

void Forwarding::give_up(const Error& error) {
  if (std::exchange(over_, true)) return;
  recorded_ = false;
  upstream_.close();
  // Status 3 would say that nothing was started.
  recording_.problems.push_back(
      {.status = error.status == Status::kInconclusive ? error.status : Status::kFailed,
       .summary = format("cannot record {}: {}", describe(request()), error.message)});
  if (client_ == nullptr) return;
  if (relay_) {
    client_->channel().finish();
    return;
  }
  record_request("refused");
  HttpConnection* const client = std::exchange(client_, nullptr);
  if (entry_.reply.stream) {
    client->end_reply(Reply::Fault::kCloseMidBody);
  } else {
    client->refuse(502);
  }
}

void Forwarding::on_end() {
  if (over_) return;
  const std::string failure = upstream_.failure();
  if (relay_) {
    constexpr int kCloseGoingAway = 1001;
    end_relay(relay_->client_close.value_or(
        WebSocketFrame{WebSocketFrame::Kind::kClose, "", kCloseGoingAway}));
  } else if (failure.empty() && has_head_ && parser_->finish()) {
    complete();
  } else {
    give_up({failure.empty() ? "the server closed the connection before its reply was whole"
                             : failure});
  }
}

void Forwarding::on_client_left() {
  if (relay_) {
    over_ = true;
    upstream_.close();
  } else if (entry_.reply.stream && !over_) {
    // Where in an event the server had got to is chance.
    std::string& body = entry_.reply.body;
    const std::vector<Reply::Part> parts = split_stream(entry_.reply.headers, body + " ");
    if (parts.size() > 1) body.resize(body.size() + 1 - parts.back().data.size());
    complete();
  }
  client_ = nullptr;
}

Result<> Forwarding::start_relay() {
  if (client_ == nullptr) return fail(Error{"the client left during the handshake"});
  ServerContext& context = recording_.context;
  RETAKE_ASSIGN(auto client_codec,
                FrameCodec::create(FrameCodec::Side::kServer, context.max_body_bytes()));
  RETAKE_ASSIGN(auto server_codec,
                FrameCodec::create(FrameCodec::Side::kClient, kMaxRecordedBytes));
  relay_.emplace(
      Relay{std::move(client_codec), std::move(server_codec), DialogueLog(context, request())});
  recorded_ = true;
  client_->switch_to_websocket(entry_.reply.headers);
  client_->channel().set_reader(client_reader_);
  client_->channel().offer_input();
  return {};
}

void Forwarding::relay_from_client(std::string_view& input) {
  last_traffic_ = monotonic_now();
  for (WebSocketFrame& frame : relay_->client_codec->decode(std::exchange(input, {}))) {
    if (over_) {
      if (frame.kind == WebSocketFrame::Kind::kClose) client_->channel().finish();
      if (frame.is_message()) relay_->log.received(frame);
      continue;
    }
    upstream_.channel()->write(relay_->server_codec->encode(frame));
    if (frame.kind == WebSocketFrame::Kind::kClose) relay_->client_close = frame;
    if (!frame.is_message() || !keep_bytes(sizeof frame + frame.data.size())) continue;
    relay_->log.received(frame);
    entry_.messages.push_back({true, std::move(frame)});
  }
  if (const int fault = relay_->client_codec->fault(); fault != 0 && !over_) {
    relay_->log.fault(fault);
    give_up({"the client sent a frame that is too large or not valid"});
  }
}

void Forwarding::relay_from_server(std::string_view& input) {
  for (WebSocketFrame& frame : relay_->server_codec->decode(std::exchange(input, {}))) {
    if (over_) return;
    if (frame.kind == WebSocketFrame::Kind::kClose) {
      end_relay(frame);
      return;
    }
    client_->channel().write(relay_->client_codec->encode(frame));
    if (!frame.is_message() || !keep_bytes(sizeof frame + frame.data.size())) continue;
    relay_->log.sent(frame);
    entry_.messages.push_back({false, std::move(frame)});
  }
  if (relay_->server_codec->fault() != 0) give_up({"the server sent a frame that is not valid"});
}

void Forwarding::end_relay(const WebSocketFrame& close) {
  over_ = true;
  const std::optional<WebSocketFrame>& client_close = relay_->client_close;
  if (!client_close) upstream_.channel()->write(relay_->server_codec->encode(close));
  upstream_.close();
  client_->channel().write(relay_->client_codec->encode(close));
  if (client_close) client_->channel().finish();
  if (client_close && (close.code == client_close->code || close.code <= kCloseNormal)) {
    relay_->log.received(*client_close);
  } else {
    relay_->log.sent(close);
    entry_.messages.push_back({false, close});
  }
}

}  // namespace retake::replay
