#include "audit/attestation/signing.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include "base/os/files.h"
#include "base/sha256.h"
#include "base/text.h"

namespace retake::audit {
namespace {

using DigestContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// OpenSSL would otherwise ask on the terminal.
int give_no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

}  // namespace

Result<SigningKey> SigningKey::load(const std::string& path, bool may_be_public) {
  RETAKE_ASSIGN(const std::string pem, read_text_file(path, 1 << 16));
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const bool is_public = may_be_public && contains(pem, "BEGIN PUBLIC KEY");
  std::shared_ptr<EVP_PKEY> key((is_public ? PEM_read_bio_PUBKEY : PEM_read_bio_PrivateKey)(
                                    input.get(), nullptr, give_no_passphrase, nullptr),
                                EVP_PKEY_free);
  if (key && EVP_PKEY_get_base_id(key.get()) == EVP_PKEY_ED25519) return SigningKey(std::move(key));
  return fail(Status::kBadInput,
              "{} is not an Ed25519 {}key in PEM form without a passphrase; make one with "
              "`openssl genpkey -algorithm ed25519 -out key.pem`",
              printable(path), may_be_public ? "" : "private ");
}

Result<SigningKey> SigningKey::load_private(const std::string& path) { return load(path, false); }

Result<SigningKey> SigningKey::load_public(const std::string& path) { return load(path, true); }

std::string SigningKey::id() const {
  std::string raw(32, '\0');
  size_t size = raw.size();
  EVP_PKEY_get_raw_public_key(key_.get(), reinterpret_cast<unsigned char*>(raw.data()), &size);
  return sha256_hex(raw);
}

Result<std::string> SigningKey::sign(std::string_view message) const {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(64, '\0');
  size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     bytes_of(message), message.size()) != 1) {
    return fail(Status::kInconclusive, "OpenSSL could not sign the attestation");
  }
  return signature;
}

bool SigningKey::verifies(std::string_view message, std::string_view signature) const {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
         EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(message),
                          message.size()) == 1;
}

}  // namespace retake::audit
