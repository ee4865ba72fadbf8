#pragma once

#include <string_view>

#include "normalize/edits.h"

namespace retake::normalize {

/// In the order in which they apply: a time holds what looks like a duration.
inline constexpr std::string_view kPresetNames[] = {"uuid", "timestamp", "duration", "hex_address"};
inline constexpr std::string_view kPresetPlaceholders[] = {"<uuid>", "<timestamp>", "<duration>",
                                                           "<hex-address>"};

/// Two times may be alike by chance, where two of these are alike for a reason.
constexpr bool has_identity(size_t preset) {
  return kPresetNames[preset] == "uuid" || kPresetNames[preset] == "hex_address";
}

/// What the preset with this index in kPresetNames replaces.
Edits find_preset(size_t preset, std::string_view text);

}  // namespace retake::normalize
