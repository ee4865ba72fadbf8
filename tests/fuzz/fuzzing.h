#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace retake::fuzz {

/// Each target defines this. A fault is a crash, a sanitizer's report, a hang or a failed
/// `require`.
void try_input(std::string_view input);

inline void require(bool condition, const char* promise) {
  if (condition) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

/// Removes the first byte, or gives 0 where there is none.
inline unsigned take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input[0]);
  input.remove_prefix(1);
  return byte;
}

}  // namespace retake::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  retake::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
