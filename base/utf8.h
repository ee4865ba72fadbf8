#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace retake {

struct Utf8Char {
  char32_t code = 0;  ///< The byte itself where it is not valid.
  size_t size = 1;
  bool valid = false;
};

/// The first character of non-empty text. Overlong forms and surrogates are not valid.
Utf8Char decode_utf8(std::string_view text);
void append_utf8(std::string& out, char32_t code);
bool is_utf8(std::string_view text);
/// Where the character begins that holds the byte at `at`.
size_t character_start(std::string_view text, size_t at);

/// Any bytes as valid UTF-8. A byte that is not UTF-8 becomes `<0xFF>`, and text that already looks
/// like such an escape has its `<` written as `<0x3C>`, so that from_lossless gives the bytes back.
std::string to_lossless(std::string_view bytes);
std::string from_lossless(std::string_view text);

/// A text file's bytes as UTF-8: drops a BOM, and converts the UTF-16 or UTF-32 that it marks.
Result<std::string> decode_saved_text(std::string bytes);

}  // namespace retake
