#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What a shim and the server say to each other: packets of a kind, a 32-bit size and the data.

namespace retake::replay {

/// In the shims' folder: the port to call.
inline constexpr std::string_view kShimPortFile = ".retake-port";

struct ShimPacket {
  enum class Kind : char {
    kCall = 'c',  ///< The name, the working directory and the arguments, with a NUL between two.
    kStdout = 'o',
    kStderr = 'e',
    kExit = 'x',    ///< The code, in decimal.
    kSignal = 's',  ///< The number, in decimal.
  };
  Kind kind = Kind::kCall;
  std::string data;
};

inline std::string encode_packet(const ShimPacket& packet) {
  std::string out(1, static_cast<char>(packet.kind));
  for (int shift = 24; shift >= 0; shift -= 8)
    out += static_cast<char>(packet.data.size() >> shift);
  return out + packet.data;
}

/// Takes a whole packet off the front of `bytes`, if there is one.
inline std::optional<ShimPacket> take_packet(std::string_view& bytes) {
  constexpr size_t kHeaderBytes = 5;
  if (bytes.size() < kHeaderBytes) return std::nullopt;
  size_t size = 0;
  for (const char byte : bytes.substr(1, 4)) size = size << 8 | static_cast<unsigned char>(byte);
  if (bytes.size() - kHeaderBytes < size) return std::nullopt;
  ShimPacket packet{static_cast<ShimPacket::Kind>(bytes[0]),
                    std::string(bytes.substr(kHeaderBytes, size))};
  bytes.remove_prefix(kHeaderBytes + size);
  return packet;
}

}  // namespace retake::replay
