#pragma once

#include <memory>
#include <optional>

#include "replay/http/parser.h"
#include "replay/http/responder.h"
#include "replay/listener.h"

namespace retake::replay {

/// The server's end of an HTTP/1.1 connection: plain, TLS, or either within a proxy's tunnel. It
/// hands a connection that opens with HTTP/2's preface on to an Http2Connection.
class HttpConnection final : public Connection, Responder, TcpStream::Reader {
 public:
  HttpConnection(ServerContext& context, Fd socket, const HttpPort& port);
  TcpStream& channel() override { return channel_; }

 private:
  enum class State { kReading, kAnswering, kClosing, kHandedOn };

  void on_input(std::string_view& input) override;
  void on_end() override;
  void on_drained() override { channel_.offer_input(); }

  bool start_tls_if_asked(std::string_view input);
  /// False once it needs more input.
  bool read_request(std::string_view& input);
  void take_head();
  void take_body();
  void open_tunnel();
  void switch_to_http2();
  void reject_malformed(int status, std::string_view why);
  void reject(int status);
  void note_failed_tls();

  void write_head(const Reply& reply, const std::optional<std::string>& length,
                  std::string_view first_bytes) override;
  void write_data(std::string_view data) override;
  void write_end(Reply::Fault fault, const NameValues& trailers) override;
  TcpStream* switch_to_websocket(const NameValues& headers) override;

  const HttpPort& port_;
  TcpStream channel_;
  State state_ = State::kReading;
  bool at_start_ = true;
  std::string tunnel_;  ///< The authority that CONNECT named.

  std::optional<HttpParser> parser_;
  bool has_head_ = false;
  bool keep_alive_ = false;
  bool is_http_1_0_ = false;
  bool chunked_ = false;
};

}  // namespace retake::replay
