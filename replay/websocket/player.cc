#include "replay/websocket/player.h"

#include "base/text.h"

namespace retake::replay {

namespace {

constexpr size_t kMaxInboxBytes = size_t{64} << 20;

NameValues agree_to_first_protocol(const Request& handshake) {
  const std::string_view offered = header_value(handshake.headers, "sec-websocket-protocol");
  if (offered.empty()) return {};
  return {{"Sec-WebSocket-Protocol", std::string(trim(offered.substr(0, offered.find(','))))}};
}

}  // namespace

DialogueLog::DialogueLog(ServerContext& context, const Request& handshake)
    : event_log_(context.event_log),
      exchange_(event_log_.begin()),
      blank_(event_about(handshake, "")) {
  ProtocolEvent event = request_event(handshake);
  event.outcome = EventOutcome::kMatched;
  event_log_.add(*exchange_, std::move(event));
}

void DialogueLog::add(std::string_view direction, const WebSocketFrame& frame,
                      EventOutcome outcome) {
  ProtocolEvent event = blank_;
  event.direction = direction;
  event.data = frame.data;
  event.outcome = outcome;
  if (frame.kind == WebSocketFrame::Kind::kBinary) event.frame = "binary";
  if (frame.kind == WebSocketFrame::Kind::kPing) event.frame = "ping";
  if (frame.kind == WebSocketFrame::Kind::kClose) event.frame = "close";
  if (frame.code != 0) event.status = frame.code;
  event_log_.add(*exchange_, std::move(event));
}

void DialogueLog::sent(const WebSocketFrame& frame) {
  add("sent", frame,
      frame.kind == WebSocketFrame::Kind::kClose ? EventOutcome::kDisconnected
                                                 : EventOutcome::kMatched);
}

void DialogueLog::received(const WebSocketFrame& frame, EventOutcome outcome) {
  // Whether a client bothers with an ordinary close is up to its library, and races its exit.
  const bool is_ordinary_close = frame.kind == WebSocketFrame::Kind::kClose && frame.data.empty() &&
                                 (frame.code == 0 || frame.code == kCloseNormal);
  if (!is_ordinary_close) add("received", frame, outcome);
}

void DialogueLog::fault(int code) {
  add("received", {.code = code},
      code == kCloseTooLarge ? EventOutcome::kTooLarge : EventOutcome::kMalformed);
  if (code == kCloseTooLarge) {
    event_log_.truncate("protocol_body_bytes");
  } else {
    event_log_.add_unscripted({.summary = format("the WebSocket {}{} got a frame that is not valid",
                                                 blank_.host, blank_.path)});
  }
}

Result<> WebSocketPlayer::start(ServerContext& context, Responder& responder,
                                DialogueScript script) {
  const Request& handshake = responder.request();
  RETAKE_ASSIGN(auto codec,
                FrameCodec::create(FrameCodec::Side::kServer, context.max_body_bytes()));
  TcpStream& channel =
      *responder.switch_to_websocket(script.headers.value_or(agree_to_first_protocol(handshake)));
  auto* const dialogue =
      new WebSocketPlayer(context, handshake, channel, std::move(codec), std::move(script));
  responder.keep(std::unique_ptr<TcpStream::Reader>(dialogue));
  channel.set_reader(*dialogue);
  dialogue->playback_.play();
  channel.offer_input();
  if (responder.client_has_left()) dialogue->end_script();
  return {};
}

WebSocketPlayer::WebSocketPlayer(ServerContext& context, const Request& handshake,
                                 TcpStream& channel, std::unique_ptr<FrameCodec> codec,
                                 DialogueScript script)
    : context_(context),
      channel_(channel),
      codec_(std::move(codec)),
      script_(std::move(script)),
      description_(host_of(handshake.url.authority) + handshake.url.path),
      log_(context, handshake),
      playback_(context.holds),
      state_watcher_(std::make_shared<std::function<void()>>([this] { playback_.play(); })) {
  context.state.watch(state_watcher_);
  for (const DialogueScript::Turn& turn : script_.turns) {
    playback_.add({turn.hold, turn.delay_ms, [this, &turn] { return take_turn(turn); }});
  }
  playback_.add({.attempt = [this] {
    empty_inbox();
    return true;
  }});
}

bool WebSocketPlayer::take_turn(const DialogueScript::Turn& turn) {
  if (!context_.state.is_in(turn.state.required)) return false;
  if (!turn.accepts) {
    WebSocketFrame frame = turn.frame;
    if (turn.make_data) frame.data = turn.make_data();
    log_.sent(frame);
    send(frame);
    context_.state.apply(turn.state, {});
    return true;
  }
  if (inbox_.empty()) return false;
  const WebSocketFrame message = std::move(inbox_.front());
  inbox_.pop_front();
  inbox_bytes_ -= sizeof message + message.data.size();
  const bool accepted = turn.accepts(message);
  log_.received(message, accepted ? EventOutcome::kMatched : EventOutcome::kUnmatched);
  if (accepted) {
    context_.state.apply(turn.state, {.body = message.data});
    return true;
  }

  context_.event_log.add_unscripted(
      {.summary = format("the WebSocket {} got a message that was not expected", description_),
       .detail = format(
           "expected: {}\nreceived: {}", turn.frame.data,
           message.data.size() <= 2000 ? message.data : count_of(message.data.size(), "byte")),
       .place = script_.place});
  const WebSocketFrame refusal{WebSocketFrame::Kind::kClose, "unexpected message",
                               kClosePolicyViolation};
  log_.sent(refusal);
  send(refusal);
  playback_.stop();
  empty_inbox();
  return true;
}

void WebSocketPlayer::send(const WebSocketFrame& frame) {
  if (!sent_close_) channel_.write(codec_->encode(frame));
  if (frame.kind == WebSocketFrame::Kind::kClose) sent_close_ = true;
}

void WebSocketPlayer::on_input(std::string_view& input) {
  for (WebSocketFrame& frame : codec_->decode(std::exchange(input, {}))) receive(std::move(frame));
  if (codec_->fault() == 0 || std::exchange(faulted_, true)) return;
  end_script();
  log_.fault(codec_->fault());
  send({WebSocketFrame::Kind::kClose, "", codec_->fault()});
  channel_.finish();
}

void WebSocketPlayer::receive(WebSocketFrame frame) {
  if (frame.kind == WebSocketFrame::Kind::kPing) {
    if (!channel_.is_backed_up()) send({WebSocketFrame::Kind::kPong, std::move(frame.data)});
  } else if (frame.kind == WebSocketFrame::Kind::kClose) {
    end_script();
    if (!sent_close_) log_.received(frame);
    send(frame);
    channel_.finish();
  } else if (!frame.is_message()) {
    return;
  } else if (script_over_) {
    log_.received(frame);
  } else if (inbox_bytes_ > kMaxInboxBytes) {
    context_.event_log.truncate("protocol_body_bytes");
  } else {
    inbox_bytes_ += sizeof frame + frame.data.size();
    inbox_.push_back(std::move(frame));
    playback_.play();
  }
}

void WebSocketPlayer::empty_inbox() {
  script_over_ = true;
  for (const WebSocketFrame& message : std::exchange(inbox_, {})) log_.received(message);
}

void WebSocketPlayer::end_script() {
  playback_.play_out();
  empty_inbox();
}

}  // namespace retake::replay
