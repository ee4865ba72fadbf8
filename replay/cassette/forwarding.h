#pragma once

#include <memory>
#include <optional>

#include "replay/cassette/recording.h"
#include "replay/http/decompressor.h"
#include "replay/websocket/player.h"

namespace retake::replay {

/// Takes one request or WebSocket to the real server. The client gets the reply in the form that a
/// replay will give it, but with its secrets, which it may need for its next request.
class Forwarding final : public Forwarder, Upstream::Listener {
 public:
  Forwarding(Recording& recording, Responder& client);

  void start();
  bool in_flight() const override;

 private:
  /// Reads the client's end of a WebSocket.
  struct ClientReader final : TcpStream::Reader {
    explicit ClientReader(Forwarding& forwarding) : owner(forwarding) {}
    void on_input(std::string_view& input) override { owner.relay_from_client(input); }
    void on_end() override { owner.on_client_left(); }
    Forwarding& owner;
  };
  struct Relay {
    TcpStream& client;
    std::unique_ptr<FrameCodec> client_codec;
    std::unique_ptr<FrameCodec> server_codec;
    DialogueLog log;
    std::optional<WebSocketFrame> client_close;
  };

  void on_head(const Head& head) override;
  void on_body(std::string_view bytes) override;
  void on_done(const NameValues& trailers) override;
  void on_failure(const Error& error) override;
  void on_client_left();
  void complete();
  bool keep_bytes(size_t count);
  std::shared_ptr<Exchange> record_request(EventOutcome outcome);

  Result<> start_relay();
  void relay_from_client(std::string_view& input);
  void relay_from_server(std::string_view bytes);
  void end_relay(const WebSocketFrame& close);

  Recording& recording_;
  Responder* client_;  ///< Null once it has gone or been answered.
  Upstream upstream_;
  std::shared_ptr<Exchange> exchange_;
  std::optional<Decompressor> decompressor_;
  ClientReader client_reader_{*this};
  std::optional<Relay> relay_;
  Nanos last_traffic_ = 0;
  bool over_ = false;
};

}  // namespace retake::replay
