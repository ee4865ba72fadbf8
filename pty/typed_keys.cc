#include "pty/typed_keys.h"

#include "base/utf8.h"
#include "pty/width.h"

namespace retake::pty {

std::string_view first_typed_key(std::string_view text) {
  constexpr char32_t kJoiner = 0x200D;
  if (text.starts_with("\x1b[")) {
    size_t end = 2;
    while (end < text.size() && text[end] >= ' ' && text[end] < '@') ++end;
    return text.substr(0, end + 1);
  }
  if (text.starts_with("\x1bO") && text.find_first_of("ABCDFHMPQRS", 2) == 2)
    return text.substr(0, 3);
  if (text.starts_with("\x1b]") || text.starts_with("\x1bP")) {
    const size_t end = text.find_first_of("\a\x1b", 2);
    if (end != std::string_view::npos && text[end] == '\a') return text.substr(0, end + 1);
    if (end != std::string_view::npos && text.substr(end).starts_with("\x1b\\"))
      return text.substr(0, end + 2);
  }
  if (text.size() == 2 && text[0] == '\x1b' && text[1] > ' ') return text;
  Utf8Char last = decode_utf8(text);
  size_t end = last.size;
  while (end < text.size() && last.code >= ' ') {
    const Utf8Char next = decode_utf8(text.substr(end));
    if (!next.valid || next.code < 0xA0) break;
    if (last.code != kJoiner && character_width(next.code) != 0) break;
    end += next.size;
    last = next;
  }
  return text.substr(0, end);
}

}  // namespace retake::pty
