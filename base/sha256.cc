// OpenSSL's direct functions need no library set-up, which costs EVP 1.7 ms at its first hash.
#define OPENSSL_SUPPRESS_DEPRECATED
#include "base/sha256.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/os/fd.h"

namespace retake {

Sha256::Sha256() {
  static_assert(sizeof(SHA256_CTX) <= sizeof state_);
  SHA256_Init(reinterpret_cast<SHA256_CTX*>(state_));
}

void Sha256::update(std::string_view bytes) {
  SHA256_Update(reinterpret_cast<SHA256_CTX*>(state_), bytes.data(), bytes.size());
}

std::string Sha256::digest() {
  std::string bytes(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(bytes.data()),
               reinterpret_cast<SHA256_CTX*>(state_));
  return bytes;
}

std::string Sha256::hex_digest() { return to_hex(digest()); }

std::string sha256_hex(std::string_view bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.hex_digest();
}

Result<std::string> sha256_of_file(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return fail_errno("read", path);
  Sha256 hash;
  char buffer[65536];
  for (;;) {
    const ssize_t got = ::read(file.get(), buffer, sizeof buffer);
    if (got == 0) return hash.hex_digest();
    if (got < 0 && errno != EINTR) return fail_errno("read", path);
    if (got > 0) hash.update({buffer, static_cast<size_t>(got)});
  }
}

}  // namespace retake
