#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace retake {

class Sha256 {
 public:
  Sha256();
  void update(std::string_view bytes);
  /// The 32 raw bytes. Nothing may be added afterwards.
  std::string digest();
  std::string hex_digest();

 private:
  alignas(8) unsigned char state_[112]{};
};

std::string sha256_hex(std::string_view bytes);
Result<std::string> sha256_of_file(const std::string& path);

}  // namespace retake
