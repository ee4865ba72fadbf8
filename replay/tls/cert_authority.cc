#include "replay/tls/cert_authority.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <vector>

#include "replay/http2/session.h"

namespace retake::replay {

namespace {

struct FreeCrypto {
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
  void operator()(BIO* bio) const { BIO_free(bio); }
};
using PrivateKey = std::unique_ptr<EVP_PKEY, FreeCrypto>;
using Certificate = std::unique_ptr<X509, FreeCrypto>;

constexpr size_t kMaxKeptCertificates = 256;

struct CertificatePlan {
  std::string common_name;
  EVP_PKEY* key = nullptr;
  X509* issuer = nullptr;  ///< Null for the authority's own.
  EVP_PKEY* issuer_key = nullptr;
  std::vector<std::pair<int, std::string>> extensions;
};

// It is valid at any time, because the target's clock may be virtual.
Certificate make_certificate(const CertificatePlan& plan) {
  Certificate made(X509_new());
  X509* const x509 = made.get();
  std::uint64_t serial = 0;
  if (!made || RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) != 1) return {};
  X509* const issuer = plan.issuer != nullptr ? plan.issuer : x509;
  X509_set_version(x509, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(x509), serial >> 1 | 1);
  ASN1_TIME_set_string_X509(X509_getm_notBefore(x509), "19700101000000Z");
  ASN1_TIME_set_string_X509(X509_getm_notAfter(x509), "99991231235959Z");
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(plan.common_name.c_str()), -1,
                             -1, 0);
  X509_set_issuer_name(x509, X509_get_subject_name(issuer));
  X509_set_pubkey(x509, plan.key);

  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, x509, nullptr, nullptr, 0);
  for (const auto& [kind, value] : plan.extensions) {
    const std::unique_ptr<X509_EXTENSION, FreeCrypto> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    if (!extension || X509_add_ext(x509, extension.get(), -1) != 1) return {};
  }
  return X509_sign(x509, plan.issuer_key, EVP_sha256()) > 0 ? std::move(made) : nullptr;
}

// The name goes into a line of OpenSSL's configuration syntax, where a comma would add another.
bool is_plain_host_name(const std::string& name) {
  return !name.empty() && name.size() <= 253 && std::all_of(name.begin(), name.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-' || c == '_';
  });
}

int choose_protocol(SSL*, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* authority) {
  const auto find = [&](std::string_view wanted) {
    for (unsigned at = 0; at < offered_size; at += 1U + offered[at]) {
      if (std::string_view(reinterpret_cast<const char*>(offered) + at + 1, offered[at]) ==
          wanted) {
        *chosen = offered + at + 1;
        *chosen_size = offered[at];
        return true;
      }
    }
    return false;
  };
  const bool prefers_http2 = static_cast<CertAuthority*>(authority)->prefers_http2;
  const bool agreed = (!prefers_http2 && find("http/1.1")) ||
                      (find("h2") && Http2Session::is_available()) || find("http/1.1");
  return agreed ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

struct CertAuthority::Keys {
  PrivateKey own_key;
  Certificate own_certificate;
  PrivateKey server_key;
  std::map<std::string, Certificate> issued;

  X509* certificate_for(std::string name) {
    if (!is_ip_address(name) && !is_plain_host_name(name)) name = "127.0.0.1";
    if (issued.size() >= kMaxKeptCertificates) issued.clear();
    Certificate& certificate = issued[name];
    if (certificate) return certificate.get();
    certificate =
        make_certificate({name.substr(0, ub_common_name),
                          server_key.get(),
                          own_certificate.get(),
                          own_key.get(),
                          {{NID_basic_constraints, "critical,CA:FALSE"},
                           {NID_key_usage, "critical,digitalSignature"},
                           {NID_ext_key_usage, "serverAuth"},
                           {NID_subject_key_identifier, "hash"},
                           {NID_authority_key_identifier, "keyid:always"},
                           {NID_subject_alt_name, (is_ip_address(name) ? "IP:" : "DNS:") + name}}});
    return certificate.get();
  }

  static int show_certificate(SSL* ssl, void* self) noexcept {
    auto& keys = *static_cast<Keys*>(self);
    X509* const certificate = keys.certificate_for(TlsSession::of(*ssl).name());
    return certificate != nullptr
               ? SSL_use_cert_and_key(ssl, certificate, keys.server_key.get(), nullptr, 1)
               : 0;
  }
};

CertAuthority::CertAuthority() : keys_(std::make_unique<Keys>()) {}

CertAuthority::~CertAuthority() = default;

Result<std::unique_ptr<CertAuthority>> CertAuthority::create() {
  std::unique_ptr<CertAuthority> authority(new CertAuthority);
  Keys& keys = *authority->keys_;
  keys.own_key.reset(EVP_EC_gen("P-256"));
  if (!keys.own_key) return fail_openssl("make a key for the run's certificate authority");
  keys.own_certificate = make_certificate({"retake authority for one run",
                                           keys.own_key.get(),
                                           nullptr,
                                           keys.own_key.get(),
                                           {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                            {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                            {NID_subject_key_identifier, "hash"}}});
  const std::unique_ptr<BIO, FreeCrypto> pem(BIO_new(BIO_s_mem()));
  if (!keys.own_certificate || PEM_write_bio_X509(pem.get(), keys.own_certificate.get()) != 1) {
    return fail_openssl("make the run's certificate authority");
  }
  char* text = nullptr;
  const long size = BIO_get_mem_data(pem.get(), &text);
  authority->certificate_.assign(text, static_cast<size_t>(size));
  return authority;
}

Result<std::unique_ptr<TlsSession>> CertAuthority::serve(std::string name) {
  if (!context_) {
    keys_->server_key.reset(EVP_EC_gen("P-256"));
    if (keys_->server_key) context_.reset(SSL_CTX_new(TLS_server_method()));
    if (!context_) return fail_openssl("start TLS");
    SSL_CTX_set_cert_cb(context_.get(), Keys::show_certificate, keys_.get());
    SSL_CTX_set_alpn_select_cb(context_.get(), choose_protocol, this);
    // A client that closes with an unread ticket sends a reset, which discards its last request.
    SSL_CTX_set_num_tickets(context_.get(), 0);
    SSL_CTX_set_session_cache_mode(context_.get(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context_.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  }
  return TlsSession::serve(*context_, std::move(name));
}

}  // namespace retake::replay
