#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The values that a scenario writes as text.

namespace retake {

/// Splits on spaces and quotes as a shell would, and expands nothing. An operator is an error.
Result<std::vector<std::string>> split_command(std::string_view text);
/// An ISO 8601 date, with or without a time and a zone, as nanoseconds since 1970.
std::optional<std::int64_t> parse_clock(std::string_view text);
/// "#RRGGBB", "#RGB", "black" or "white", as 0xRRGGBB.
std::optional<std::uint32_t> parse_color(std::string_view text);
/// Permission bits in octal: "755", "0755" or "0o755".
std::optional<unsigned> parse_mode(std::string_view text);

}  // namespace retake
