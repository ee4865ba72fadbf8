// A span counts bytes in memory, and in a file the characters of the line's lossless text.
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/capture/internal.h"
#include "schemas/capture_file.h"

namespace retake {
namespace {

class CharacterWalk {
 public:
  explicit CharacterWalk(std::string_view text) : text_(text) {}

  size_t characters_to(size_t byte) {
    while (bytes_ < byte && bytes_ < text_.size()) step();
    return characters_;
  }
  std::optional<std::uint32_t> bytes_to(std::int64_t character) {
    while (static_cast<std::int64_t>(characters_) < character && bytes_ < text_.size()) step();
    if (static_cast<std::int64_t>(characters_) != character) return std::nullopt;
    return static_cast<std::uint32_t>(bytes_);
  }

 private:
  void step() {
    constexpr std::string_view kEscapedBracket = "<0x3C>";
    const std::string_view rest = text_.substr(bytes_);
    const Utf8Char next = decode_utf8(rest);
    const bool escaped =
        !next.valid ||
        (rest.starts_with("<0x") &&
         to_lossless(rest.substr(0, kEscapedBracket.size())).starts_with(kEscapedBracket));
    bytes_ += next.size;
    characters_ += escaped ? kEscapedBracket.size() : 1;
  }

  std::string_view text_;
  size_t bytes_ = 0;
  size_t characters_ = 0;
};

}  // namespace

std::string styles_text(const Line& line) {
  CharacterWalk walk(line.text);
  std::string out;
  for (const StyleSpan& span : line.styles) {
    const size_t begin = walk.characters_to(span.begin);
    const size_t end = walk.characters_to(span.end);
    if (begin == end || span.style.empty()) continue;
    if (!out.empty()) out += "; ";
    out.append(std::to_string(begin)).append("-").append(std::to_string(end));
    out.append(" ").append(span.style);
  }
  return out;
}

bool parse_styles(std::string_view text, Line& line) {
  if (text.empty()) return true;
  CharacterWalk walk(line.text);
  for (std::string_view span : split(text, ';')) {
    span = trim(span);
    const size_t dash = span.find('-');
    const size_t space = span.find(' ');
    if (space == std::string_view::npos || dash > space) return false;
    const auto begin = walk.bytes_to(parse_integer(span.substr(0, dash)).value_or(-1));
    const auto end =
        walk.bytes_to(parse_integer(span.substr(dash + 1, space - dash - 1)).value_or(-1));
    if (!begin || !end || *begin == *end) return false;
    line.styles.push_back({*begin, *end, std::string(trim(span.substr(space)))});
  }
  return true;
}

}  // namespace retake
