#pragma once

#include <memory>
#include <optional>

#include "replay/cassette/har.h"
#include "replay/cassette/upstream.h"
#include "replay/http/connection.h"
#include "replay/http/inflater.h"
#include "replay/scrubber.h"
#include "replay/websocket/player.h"

namespace retake::replay {

/// What the forwardings of one recording share.
struct Recording {
  ServerContext& context;
  UpstreamSettings& upstream;
  const Scrubber& scrubber;
  std::vector<Problem> problems;
  size_t bytes = 0;
};

/// Takes one request or WebSocket to the real server. The client gets the reply in the form that a
/// replay will give it, but with its secrets, which it may need for its next request.
class Forwarding final : TcpStream::Reader {
 public:
  Forwarding(Recording& recording, const Request& request, HttpConnection& client);

  void start();
  /// The client waits for something that the real server is likely to send.
  bool in_flight() const;
  /// Null unless there is something to replay.
  const HarEntry* entry() const { return recorded_ ? &entry_ : nullptr; }
  const Request& request() const { return entry_.request; }

 private:
  /// Reads the client's end of a WebSocket.
  struct ClientReader final : TcpStream::Reader {
    explicit ClientReader(Forwarding& forwarding) : owner(forwarding) {}
    void on_input(std::string_view& input) override { owner.relay_from_client(input); }
    void on_end() override { owner.on_client_left(); }
    Forwarding& owner;
  };
  struct Relay {
    std::unique_ptr<FrameCodec> client_codec;
    std::unique_ptr<FrameCodec> server_codec;
    DialogueLog log;
    std::optional<WebSocketFrame> client_close;
  };

  void on_input(std::string_view& input) override;
  void on_end() override;
  void on_client_left();
  void take_head();
  void take_body();
  void complete();
  void give_up(const Error& error);
  bool keep_bytes(size_t count);
  std::shared_ptr<Exchange> record_request(std::string_view outcome);

  Result<> start_relay();
  void relay_from_client(std::string_view& input);
  void relay_from_server(std::string_view& input);
  void end_relay(const WebSocketFrame& close);

  Recording& recording_;
  HttpConnection* client_;  ///< Null once it has gone or been answered.
  HarEntry entry_;
  Upstream upstream_;
  std::shared_ptr<Exchange> exchange_;
  std::optional<HttpParser> parser_;
  std::optional<Inflater> inflater_;
  ClientReader client_reader_{*this};
  std::optional<Relay> relay_;
  Nanos last_traffic_ = 0;
  bool has_head_ = false;
  bool over_ = false;
  bool recorded_ = false;
};

}  // namespace retake::replay
