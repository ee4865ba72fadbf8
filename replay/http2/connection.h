#pragma once

#include <map>
#include <memory>
#include <string>

#include "replay/http/responder.h"
#include "replay/http2/session.h"

namespace retake::replay {

/// The server's end of an HTTP/2 connection, from the client's preface on.
class Http2Connection final : public TcpStream::Reader {
 public:
  /// `tunnel` is the authority that a CONNECT named, if any.
  static Result<std::unique_ptr<Http2Connection>> create(ServerContext& context, TcpStream& channel,
                                                         const HttpPort& port, std::string tunnel);
  ~Http2Connection() override;

 private:
  class Stream;

  Http2Connection(ServerContext& context, TcpStream& channel, const HttpPort& port,
                  std::string tunnel, std::unique_ptr<Http2Session> session);
  void on_input(std::string_view& input) override;
  void on_end() override;
  void on_drained() override { channel_.offer_input(); }
  void take(Http2Session::Event event);
  void flush() { channel_.write(session_->take_output()); }
  void record_malformed(const std::string& why);

  ServerContext& context_;
  TcpStream& channel_;
  const HttpPort& port_;
  std::string tunnel_;
  std::unique_ptr<Http2Session> session_;
  std::map<Http2Session::StreamId, std::unique_ptr<Stream>> streams_;
  bool refused_ = false;
};

}  // namespace retake::replay
