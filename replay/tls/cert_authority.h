#pragma once

#include <memory>
#include <string>

#include "replay/tls/session.h"

namespace retake::replay {

/// A certificate authority for one run. Its key is never written anywhere.
class CertAuthority {
 public:
  static Result<std::unique_ptr<CertAuthority>> create();
  ~CertAuthority();

  /// Its own certificate in PEM, for the run's processes to trust.
  const std::string& certificate() const { return certificate_; }
  /// A server's end that shows a certificate for whatever host the client asks for, else for
  /// `name`.
  Result<std::unique_ptr<TlsSession>> serve(std::string name);

  /// What a client that offers both versions of HTTP gets.
  bool prefers_http2 = true;

 private:
  struct Keys;
  CertAuthority();

  std::unique_ptr<Keys> keys_;
  std::string certificate_;
  TlsContext context_;
};

}  // namespace retake::replay
