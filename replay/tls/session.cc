#include "replay/tls/session.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/text.h"

namespace retake::replay {

namespace {

std::string take_openssl_reason() {
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown cause";
}

}  // namespace

void FreeTls::operator()(SSL* ssl) const { SSL_free(ssl); }
void FreeTls::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }

Failure fail_openssl(std::string_view action) {
  return fail(Status::kInconclusive, "cannot {}: {}", action, take_openssl_reason());
}

bool is_ip_address(const std::string& name) {
  in6_addr address{};
  return ::inet_pton(AF_INET, name.c_str(), &address) == 1 ||
         ::inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

Result<std::unique_ptr<TlsSession>> TlsSession::create(SSL_CTX& context, std::string name) {
  std::unique_ptr<TlsSession> session(new TlsSession);
  session->ssl_.reset(SSL_new(&context));
  if (!session->ssl_) return fail_openssl("start TLS");
  session->name_ = std::move(name);
  SSL_set_app_data(session->ssl_.get(), session.get());
  SSL_set_bio(session->ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return session;
}

Result<std::unique_ptr<TlsSession>> TlsSession::serve(SSL_CTX& context, std::string name) {
  RETAKE_ASSIGN(auto session, create(context, std::move(name)));
  SSL_set_accept_state(session->ssl_.get());
  return session;
}

Result<std::unique_ptr<TlsSession>> TlsSession::connect(SSL_CTX& context, const std::string& name,
                                                        bool offer_http2) {
  RETAKE_ASSIGN(auto session, create(context, name));
  SSL* const ssl = session->ssl_.get();
  const bool named = is_ip_address(name)
                         ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1
                         : SSL_set1_host(ssl, name.c_str()) == 1 &&
                               SSL_set_tlsext_host_name(ssl, name.c_str()) == 1;
  if (name.empty() || !named) return fail_openssl("ask for the host by name");
  static constexpr unsigned char kProtocols[] = "\x02h2\x08http/1.1";
  if (offer_http2) SSL_set_alpn_protos(ssl, kProtocols, sizeof kProtocols - 1);
  SSL_connect(ssl);  // Writes the hello, and leaves the rest to `receive`.
  return session;
}

Result<TlsContext> TlsSession::client_context(const std::string& ca_file) {
  TlsContext context(SSL_CTX_new(TLS_client_method()));
  if (!context) return fail_openssl("start TLS");
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  if (ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context.get());
  } else if (SSL_CTX_load_verify_locations(context.get(), ca_file.c_str(), nullptr) != 1) {
    ERR_clear_error();
    return fail(Status::kBadInput, "--upstream-ca: {} is not a readable file of PEM certificates",
                ca_file);
  }
  // As curl does, so that an intermediate or a server's own certificate can be given.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  return context;
}

TlsSession::State TlsSession::receive(std::string_view bytes, std::string& plain) {
  ERR_clear_error();
  BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
  char buffer[16384];
  int count = 0;
  while ((count = SSL_read(ssl_.get(), buffer, sizeof buffer)) > 0) {
    plain.append(buffer, static_cast<size_t>(count));
  }
  const int error = SSL_get_error(ssl_.get(), count);
  established_ = established_ || !plain.empty() || SSL_is_init_finished(ssl_.get()) == 1;
  if (error == SSL_ERROR_ZERO_RETURN) return State::kClosed;
  if (error != SSL_ERROR_WANT_READ) {
    failure_ = take_openssl_reason();
    if (const long result = SSL_get_verify_result(ssl_.get()); result != X509_V_OK) {
      failure_ =
          format("its certificate is not trusted: {}", X509_verify_cert_error_string(result));
    }
    return State::kFailed;
  }
  if (established_ && !waiting_.empty()) send(std::exchange(waiting_, {}));
  return State::kOpen;
}

void TlsSession::send(std::string_view plain) {
  size_t written = 0;
  if (!established_) {
    waiting_ += plain;
  } else if (!plain.empty() && failure_.empty()) {
    SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &written);
  }
}

void TlsSession::send_close() {
  if (established_ && failure_.empty()) SSL_shutdown(ssl_.get());
}

void TlsSession::take_output(std::string& out) {
  BIO* const bio = SSL_get_wbio(ssl_.get());
  const size_t size = BIO_ctrl_pending(bio);
  size_t taken = 0;
  has_spoken_ = has_spoken_ || size > 0;
  out.resize(out.size() + size);
  if (size > 0) BIO_read_ex(bio, out.data() + out.size() - size, size, &taken);
}

bool TlsSession::speaks_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

std::string TlsSession::name() const {
  const char* const asked = SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name);
  return asked != nullptr ? to_lower(asked) : name_;
}

const TlsSession& TlsSession::of(const SSL& ssl) {
  return *static_cast<const TlsSession*>(SSL_get_app_data(&ssl));
}

}  // namespace retake::replay
