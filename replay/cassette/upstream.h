#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/http/parser.h"
#include "replay/http2/session.h"
#include "replay/tcp_stream.h"

namespace retake::replay {

/// One `--resolve HOST:PORT:ADDRESS[:PORT]`.
struct Resolution {
  std::string name;  ///< Or "*".
  int port = 0;
  std::string address;
  int real_port = 0;
};
Result<Resolution> parse_resolution(std::string_view text);

/// How retake's own process reaches real servers.
struct UpstreamSettings {
  std::vector<Resolution> resolutions;
  /// If set, it is asked before a name is looked up, with no addresses, and again with those that
  /// it has.
  std::function<Result<>(const std::string& name, const std::vector<std::string>& addresses)>
      permit;
  /// Unless given, it is made when first needed, since reading the host's authorities takes 50 ms.
  TlsContext tls;
  /// If set, it gives the sockets, which must not block. Otherwise they are on the host's network.
  std::function<Result<Fd>(int family)> open_socket;
};

/// One request to a real server, on a connection of its own. A request that came over HTTP/2 goes
/// on so where the server speaks it.
class Upstream final : TcpStream::Reader {
 public:
  /// Hears nothing after `on_done`, `on_failure` or a call of `close`.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_head(const Head& head) = 0;
    virtual void on_body(std::string_view bytes) = 0;
    virtual void on_done(const NameValues& trailers) = 0;
    virtual void on_failure(const Error& error) = 0;
  };

  Upstream(ServerContext& context, UpstreamSettings& settings, Listener& listener);

  /// Finds the server and starts to connect. After a 101, the body is the WebSocket's bytes.
  Result<> open(const Request& request);
  /// More of a gRPC call's body, or bytes for a WebSocket.
  void send(std::string_view bytes);
  void end_request();
  void close();

 private:
  Result<> connect();
  bool try_next_address();
  void on_connected();
  void start_request(bool as_http2);
  void on_secured() override;
  void on_input(std::string_view& input) override;
  void on_end() override;
  void read_http1(std::string_view& input);
  void read_http2(std::string_view bytes);
  void give_up_http2(const std::string& why);
  void finish(const NameValues& trailers);
  void give_up(std::string why);

  ServerContext& context_;
  UpstreamSettings& settings_;
  Listener& listener_;
  Request request_;
  bool request_is_whole_ = true;
  bool wants_http2_ = false;
  std::vector<std::string> addresses_;  ///< The first is being tried.
  int port_ = 0;
  std::unique_ptr<TlsSession> tls_;
  std::string failure_;
  Fd socket_;
  FdWatch connecting_;
  std::list<TcpStream> channels_;  ///< The last is in use.
  std::optional<HttpParser> parser_;
  std::unique_ptr<Http2Session> session_;
  Http2Session::StreamId stream_ = 0;
  NameValues trailers_;
  bool has_head_ = false;
  bool is_websocket_ = false;
  bool over_ = false;
};

}  // namespace retake::replay
