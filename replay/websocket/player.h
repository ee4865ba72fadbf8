#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "replay/http/responder.h"
#include "replay/websocket/codec.h"

namespace retake::replay {

/// What the server says on one WebSocket, and what it waits for.
struct DialogueScript {
  struct Turn {
    WebSocketFrame frame;  ///< To be sent. For the client's turn, `data` describes what is wanted.
    std::function<bool(const WebSocketFrame&)> accepts;  ///< Set where it is the client's turn.
    std::int64_t delay_ms = 0;
    std::string hold;
    StateRule state;  ///< The turn waits for its state, and keeps values from the client's message.
    std::function<std::string()> make_data;  ///< Set where `data` depends on kept values.
  };
  std::vector<Turn> turns;
  std::optional<NameValues> headers;  ///< For the handshake. Without, the first protocol is agreed.
  SourceLocation place;
};

/// Writes the events of one WebSocket.
class DialogueLog {
 public:
  DialogueLog(ServerContext& context, const Request& handshake);

  void sent(const WebSocketFrame& frame);
  void received(const WebSocketFrame& frame, EventOutcome outcome = EventOutcome::kMatched);
  /// The client's bytes could not be read; `code` is FrameCodec::fault.
  void fault(int code);

 private:
  void add(std::string_view direction, const WebSocketFrame& frame, EventOutcome outcome);

  EventLog& event_log_;
  std::shared_ptr<Exchange> exchange_;
  ProtocolEvent blank_;
};

/// Plays a script on an open WebSocket.
///
/// The record follows the script, and not the order in which things happened to cross: a message of
/// the client's stands at the turn that took it, or else after all that the script sent.
class WebSocketPlayer final : public TcpStream::Reader {
 public:
  /// Accepts the handshake, and stays with the connection.
  static Result<> start(ServerContext& context, Responder& responder, DialogueScript script);

 private:
  WebSocketPlayer(ServerContext& context, const Request& handshake, TcpStream& channel,
                  std::unique_ptr<FrameCodec> codec, DialogueScript script);
  void on_input(std::string_view& input) override;
  void on_end() override { end_script(); }

  bool take_turn(const DialogueScript::Turn& turn);
  void send(const WebSocketFrame& frame);
  void receive(WebSocketFrame frame);
  void empty_inbox();
  void end_script();

  ServerContext& context_;
  TcpStream& channel_;
  std::unique_ptr<FrameCodec> codec_;
  DialogueScript script_;
  std::string description_;
  DialogueLog log_;
  Playback playback_;
  std::shared_ptr<std::function<void()>> state_watcher_;
  std::deque<WebSocketFrame> inbox_;
  size_t inbox_bytes_ = 0;
  bool script_over_ = false;
  bool sent_close_ = false;
  bool faulted_ = false;
};

}  // namespace retake::replay
