#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

struct ssl_st;
struct ssl_ctx_st;

namespace retake::replay {

struct FreeTls {
  void operator()(ssl_st* ssl) const;
  void operator()(ssl_ctx_st* context) const;
};
using TlsContext = std::unique_ptr<ssl_ctx_st, FreeTls>;

/// One end of a TLS connection. It does no I/O of its own.
class TlsSession {
 public:
  enum class State { kOpen, kClosed, kFailed };

  /// `name` is the host that the client is known to want, if any. The client's own word outranks
  /// it.
  static Result<std::unique_ptr<TlsSession>> serve(ssl_ctx_st& context, std::string name);
  /// The server's certificate must be valid for `name`.
  static Result<std::unique_ptr<TlsSession>> connect(ssl_ctx_st& context, const std::string& name,
                                                     bool offer_http2 = false);
  /// For clients: trusts the host's authorities, or only those in `ca_file` where one is given.
  static Result<TlsContext> client_context(const std::string& ca_file);

  /// Takes bytes from the peer, and appends what they say to `plain`.
  State receive(std::string_view bytes, std::string& plain);
  /// Text that is sent before the handshake is done waits for it.
  void send(std::string_view plain);
  void send_close();
  /// Appends the bytes that are to go to the peer.
  void take_output(std::string& out);

  /// Whether it has had anything to say, which a server has once the client's hello is whole.
  bool has_spoken() const { return has_spoken_; }
  bool is_established() const { return established_; }
  /// The two ends agreed on HTTP/2.
  bool speaks_http2() const;
  const std::string& failure() const { return failure_; }
  /// The host that the client asked for.
  std::string name() const;
  static const TlsSession& of(const ssl_st& ssl);

 private:
  static Result<std::unique_ptr<TlsSession>> create(ssl_ctx_st& context, std::string name);
  TlsSession() = default;

  std::unique_ptr<ssl_st, FreeTls> ssl_;
  std::string name_;
  std::string waiting_;
  std::string failure_;
  bool established_ = false;
  bool has_spoken_ = false;
};

/// "cannot ACTION: CAUSE", from OpenSSL's queue of errors.
Failure fail_openssl(std::string_view action);
bool is_ip_address(const std::string& name);

}  // namespace retake::replay
