#pragma once

#include <string_view>

namespace retake::pty {

/// The bytes of the first key of non-empty text: a character with those that join it, or a whole
/// escape sequence such as "\e[A". Escape and one more character are Alt with that key only at the
/// end of the text, since "\e:wq" means Escape.
std::string_view first_typed_key(std::string_view text);

}  // namespace retake::pty
