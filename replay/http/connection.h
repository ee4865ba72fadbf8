#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "replay/http/parser.h"
#include "replay/http/reply.h"
#include "replay/listener.h"
#include "replay/tls/cert_authority.h"

namespace retake::replay {

class HttpConnection;

/// What a listening port does with its connections.
struct HttpPort {
  int number = 0;
  bool direct = false;  ///< It is the port of `{{http_url}}`.
  int direct_number = 0;
  CertAuthority* authority = nullptr;  ///< Null where the run has no TLS.
  /// Answers now or later, through the connection.
  std::function<void(const Request&, HttpConnection&)> serve;
};

/// The server's end of an HTTP/1.1 connection: plain, TLS, or either within a proxy's tunnel.
class HttpConnection final : public Connection, TcpStream::Reader {
 public:
  HttpConnection(ServerContext& context, Fd socket, const HttpPort& port);
  TcpStream& channel() override { return channel_; }

  /// Plays a reply to the request being served, and adds its event to `exchange` unless that is
  /// null.
  void play(std::shared_ptr<const Reply> reply, std::shared_ptr<Exchange> exchange);
  /// An empty reply that is not recorded.
  void refuse(int status);

  /// A stream whose parts are not known yet. `reply` gives the status and the headers.
  void begin_stream(const Reply& reply, std::shared_ptr<Exchange> exchange);
  void send_part(std::string_view data);
  void end_reply(Reply::Fault fault);
  /// Calls `on_leave` if the connection goes before the reply ends.
  void watch_client(std::function<void()> on_leave) { on_leave_ = std::move(on_leave); }

  /// Accepts the WebSocket handshake being served. The caller then sets the channel's reader.
  void switch_to_websocket(const NameValues& headers);
  void keep(std::unique_ptr<TcpStream::Reader> reader) { successor_ = std::move(reader); }

 private:
  enum class State { kReading, kAnswering, kClosing };

  void on_input(std::string_view& input) override;
  void on_end() override;
  void on_drained() override { channel_.offer_input(); }

  bool start_tls_if_asked(std::string_view input);
  /// False once it needs more input.
  bool read_request(std::string_view& input);
  void take_head();
  void take_body();
  void open_tunnel();
  void reject_malformed(int status, std::string_view why);
  void reject_too_large();
  void reject(int status);
  void note_failed_tls();

  void expect_reply(std::shared_ptr<Exchange> exchange);
  void send_head(const Reply& reply, std::string_view first_bytes);
  void send_whole(const Reply& reply);
  void add_step(const std::string& hold, std::int64_t delay_ms, std::function<void()> act);

  ServerContext& context_;
  const HttpPort& port_;
  TcpStream channel_;
  Playback playback_;
  State state_ = State::kReading;
  bool at_start_ = true;
  std::string tunnel_;  ///< The authority that CONNECT named.

  std::optional<HttpParser> parser_;
  bool has_head_ = false;
  Request request_;

  std::shared_ptr<const Reply> reply_;
  std::shared_ptr<Exchange> exchange_;  ///< Its last event is the response.
  bool keep_alive_ = false;
  bool is_http_1_0_ = false;
  bool sends_body_ = false;
  bool chunked_ = false;
  std::function<void()> on_leave_;
  std::unique_ptr<TcpStream::Reader> successor_;
};

}  // namespace retake::replay
