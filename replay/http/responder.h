#pragma once

#include <functional>
#include <memory>

#include "replay/http/message.h"
#include "replay/http/reply.h"
#include "replay/server_context.h"
#include "replay/tcp_stream.h"

namespace retake::replay {

struct HttpPort;

/// One request and the way back to its client: a stream of HTTP/2, or a turn of an HTTP/1.1
/// connection. Whoever keeps one past a call must `watch_client`, since it goes with its client.
class Responder {
 public:
  /// Reads a request whose body is still coming, as that of a gRPC call is.
  class BodyReader {
   public:
    virtual ~BodyReader() = default;
    virtual void on_body(std::string_view bytes) = 0;
    virtual void on_body_end() = 0;
  };

  explicit Responder(ServerContext& context) : context_(context), playback_(context.holds) {}
  virtual ~Responder() = default;

  const Request& request() const { return request_; }

  /// Plays a reply, and adds its event to `exchange` unless that is null.
  void play(std::shared_ptr<const Reply> reply, std::shared_ptr<Exchange> exchange);
  /// An empty reply that is not recorded.
  void refuse(int status);

  /// A stream whose parts are not known yet. `reply` gives the status and the headers.
  void begin_stream(const Reply& reply, std::shared_ptr<Exchange> exchange);
  void send_part(std::string_view data);
  void end_reply(Reply::Fault fault, const NameValues& trailers = {});

  /// Calls `on_leave` if the client goes before the reply ends. It replaces the last such call.
  void watch_client(std::function<void()> on_leave) { on_leave_ = std::move(on_leave); }
  /// Calls `serve` if the request cannot wait any longer, as when its client goes.
  void while_waiting(std::function<void()> serve) { serve_now_ = std::move(serve); }
  bool client_has_left() const { return client_has_left_; }

  /// For a request with `is_grpc`: gives `reader` the body so far, and the rest as it comes.
  virtual void read_body(const std::shared_ptr<BodyReader>& /*reader*/) {}
  /// For a WebSocket's handshake: accepts it, and gives the connection. Null for other requests.
  virtual TcpStream* switch_to_websocket(const NameValues& /*headers*/) { return nullptr; }
  /// Keeps the reader of a WebSocket for as long as its connection.
  void keep(std::unique_ptr<TcpStream::Reader> reader) { successor_ = std::move(reader); }

 protected:
  /// `length` is that of the whole body, where it is known and is to be stated.
  virtual void write_head(const Reply& reply, const std::optional<std::string>& length,
                          std::string_view first_bytes) = 0;
  virtual void write_data(std::string_view data) = 0;
  virtual void write_end(Reply::Fault fault, const NameValues& trailers) = 0;

  /// Gives the request its authority and scheme from its headers and from how it came.
  void place_request(const HttpPort& port, const std::string& tunnel, bool secure);
  /// Undoes the body's Content-Encoding. It gives 0, or the status to refuse the request with.
  int decompress_request();
  void record_too_large();
  void record_malformed(std::string_view why, bool has_head);
  void on_client_left();
  /// Has a request that waits its turn served now.
  void hurry();
  bool sends_body() const { return sends_body_; }

  ServerContext& context_;
  Request request_;

 private:
  void expect_reply(std::shared_ptr<Exchange> exchange);
  void send_head(const Reply& reply, std::string_view first_bytes);
  void send_whole(const Reply& reply);
  void add_step(const std::string& hold, std::int64_t delay_ms, std::function<void()> act);

  Playback playback_;
  std::shared_ptr<const Reply> reply_;
  std::shared_ptr<Exchange> exchange_;  ///< Its last event is the response.
  std::function<void()> on_leave_;
  std::function<void()> serve_now_;
  std::unique_ptr<TcpStream::Reader> successor_;
  bool sends_body_ = false;
  bool client_has_left_ = false;
};

class CertAuthority;

/// What a listening port does with its connections.
struct HttpPort {
  int number = 0;
  bool direct = false;  ///< It is the port of `{{http_url}}`.
  int direct_number = 0;
  CertAuthority* authority = nullptr;     ///< Null where the run has no TLS.
  std::function<void(Responder&)> serve;  ///< Answers now or later.
};

EventOutcome outcome_of(Reply::Fault fault);
bool status_has_body(int status);

}  // namespace retake::replay
