#pragma once

#include <string>
#include <string_view>

#include "base/format.h"

// What stands in a secret's place in every stored format.

namespace retake {

inline constexpr std::string_view kRedacted = "<redacted>";
inline constexpr std::string_view kSecretMarkStart = "<secret:";

inline std::string secret_mark(std::string_view name) {
  return format("{}{}>", kSecretMarkStart, name);
}

}  // namespace retake
