#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/websocket/player.h"

namespace retake::replay {

/// The scenario's WebSocket scripts, and which of them have been played.
class WebSocketScripts {
 public:
  struct Choice {
    std::optional<DialogueScript> script;
    bool used_up = false;  ///< Some fit, but each has had its connection.
  };

  WebSocketScripts(const ReplayScript& replay, ServerState& state, TextMap fill);

  Choice take(const Request& handshake);
  std::vector<std::string> notes() const;

 private:
  DialogueScript prepare(const WebSocketScript& given) const;

  const ReplayScript& replay_;
  ServerState& state_;
  TextMap fill_;
  std::vector<bool> played_;
};

}  // namespace retake::replay
