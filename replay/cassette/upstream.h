#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/http/message.h"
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

/// How a recording reaches real servers. It does so from retake's own process, on the host's
/// network.
struct UpstreamSettings {
  std::vector<Resolution> resolutions;
  /// Asked before a name is looked up, with no addresses, and again with those that it has.
  std::function<Result<>(const std::string& name, const std::vector<std::string>& addresses)>
      permit;
  /// Unless given, it is made when first needed, since reading the host's authorities takes 50 ms.
  TlsContext tls;
};

/// A connection to the real server of one request.
class Upstream {
 public:
  Upstream(ServerContext& context, UpstreamSettings& settings, TcpStream::Reader& reader);

  /// Finds the server and starts to connect. Where that fails later, the reader just gets its end.
  Result<> open(const Request& request);
  /// Null until it has connected.
  TcpStream* channel() { return channel_ ? &*channel_ : nullptr; }
  std::string failure() const;
  void close();

 private:
  bool try_next_address();
  void on_connected();

  ServerContext& context_;
  UpstreamSettings& settings_;
  TcpStream::Reader& reader_;
  std::vector<std::string> addresses_;
  int port_ = 0;
  std::string request_bytes_;
  std::unique_ptr<TlsSession> tls_;
  std::string failure_;
  Fd socket_;
  FdWatch connecting_;
  std::optional<TcpStream> channel_;
};

}  // namespace retake::replay
