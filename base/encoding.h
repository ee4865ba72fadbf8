#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace retake {

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
/// Takes both alphabets, with or without padding and white space.
std::optional<std::string> from_base64(std::string_view text);
/// Percent-encodes all but letters, digits and "-._~".
std::string url_encode(std::string_view bytes);
/// Leaves a broken escape as written. `plus_is_space` is for queries and forms.
std::string url_decode(std::string_view text, bool plus_is_space = false);
/// From the kernel.
std::string random_bytes(size_t count);

}  // namespace retake
