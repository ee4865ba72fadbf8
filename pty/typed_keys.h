#pragma once

#include <string_view>

namespace retake::pty {

/// The bytes of the first key of non-empty text: a character with those that join it, or a whole
/// escape sequence such as "\e[A".
std::string_view first_typed_key(std::string_view text);

}  // namespace retake::pty
