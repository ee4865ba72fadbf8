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

/// For a part of the value. A replay does not put the whole in its place.
inline std::string secret_part_mark(std::string_view name) {
  return format("{}{}:part>", kSecretMarkStart, name);
}

}  // namespace retake
