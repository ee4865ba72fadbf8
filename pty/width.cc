#include "pty/width.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/utf8.h"

namespace retake::pty {
namespace {

constexpr std::uint32_t kWidthRanges[] = {
#include "pty/width_table.inc"
};
constexpr std::uint32_t kVersion1WidthRanges[] = {
#include "pty/width_table_version_1.inc"
};
constexpr char32_t kFirstCombiningMark = 0x300;

int width_in(std::span<const std::uint32_t> ranges, char32_t code) {
  const bool is_c1_control = code >= 0x80 && code < 0xA0;
  if (code < kFirstCombiningMark) return is_c1_control ? 0 : 1;
  if (code >= 0x4E00 && code <= 0x9FFF) return 2;  // The common ideographs need no search.
  return static_cast<int>(std::upper_bound(ranges.begin(), ranges.end(), code << 4 | 0xF)[-1] &
                          0xF);
}

}  // namespace

int character_width(char32_t code) { return width_in(kWidthRanges, code); }
int version_1_character_width(char32_t code) { return width_in(kVersion1WidthRanges, code); }

int text_width(std::string_view text) {
  int width = 0;
  while (!text.empty()) {
    const Utf8Char next = decode_utf8(text);
    width += next.valid ? character_width(next.code) : 1;
    text.remove_prefix(next.size);
  }
  return width;
}

}  // namespace retake::pty
