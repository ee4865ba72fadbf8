#include "replay/websocket/scripts.h"

#include "base/regex.h"
#include "replay/http/routes.h"
#include "schemas/names.h"

namespace retake::replay {

WebSocketScripts::WebSocketScripts(const ReplayScript& replay, ServerState& state, TextMap fill)
    : replay_(replay),
      state_(state),
      fill_(std::move(fill)),
      played_(replay.websocket_connections.size()) {}

DialogueScript WebSocketScripts::prepare(const WebSocketScript& given) const {
  DialogueScript script{.place = given.place};
  for (const WebSocketMessage& message : given.messages) {
    DialogueScript::Turn turn{.frame = {.data = message.data},
                              .delay_ms = message.delay_ms,
                              .hold = message.hold,
                              .state = message.state};
    switch (message.kind) {
      case WebSocketMessage::Kind::kText:
        turn.make_data = [this, &message] {
          return fill_payload(message.data, message.is_json, fill_, state_);
        };
        break;
      case WebSocketMessage::Kind::kBinary: turn.frame.kind = WebSocketFrame::Kind::kBinary; break;
      case WebSocketMessage::Kind::kPing: turn.frame.kind = WebSocketFrame::Kind::kPing; break;
      case WebSocketMessage::Kind::kExpect:
        turn.accepts = [&message](const WebSocketFrame& frame) {
          const auto regex = Regex::compile(message.data);
          return regex && regex->found_in(frame.data);
        };
        break;
    }
    script.turns.push_back(std::move(turn));
  }
  if (given.disconnect_after || given.close_code || !given.close_reason.empty()) {
    const int code = given.close_code.value_or(given.close_reason.empty() ? 0 : kCloseNormal);
    script.turns.push_back({.frame = {WebSocketFrame::Kind::kClose, given.close_reason, code}});
  }
  return script;
}

WebSocketScripts::Choice WebSocketScripts::take(const Request& handshake) {
  Choice choice;
  for (size_t i = 0; i < played_.size(); ++i) {
    const WebSocketScript& script = replay_.websocket_connections[i];
    if (!script.host.empty() && !fits_host(host_of(script.host), handshake)) continue;
    if (!script.path.empty() && script.path != handshake.url.path) continue;
    if (!state_.is_in(script.state.required)) continue;
    if (!played_[i]) {
      played_[i] = true;
      state_.apply(script.state, handshake);
      return {prepare(script)};
    }
    choice.used_up = true;
  }
  const bool is_default_url = handshake.url.authority.empty() && handshake.url.path == "/ws";
  if (played_.empty() && (is_default_url || !replay_.websocket_messages.empty())) {
    choice.script.emplace();
    for (const std::string& message : replay_.websocket_messages) {
      choice.script->turns.push_back({.frame = {.data = fill_(message)}});
    }
  }
  return choice;
}

std::vector<std::string> WebSocketScripts::notes() const {
  std::vector<std::string> notes;
  for (size_t i = 0; i < played_.size(); ++i) {
    if (played_[i]) continue;
    notes.push_back(format("WebSocket connection {} was never made ({})", i + 1,
                           to_string(replay_.websocket_connections[i].place)));
  }
  return notes;
}

}  // namespace retake::replay
