#include "normalize/finders/stored.h"

#include "normalize/characters.h"

namespace retake::normalize {
namespace {

/// A value as long as this is not in a longer word by chance.
constexpr size_t kUnmistakableSize = 8;

bool is_inside_word(std::string_view text, size_t edge) {
  const auto has_decimals = [&](size_t dot) {
    return byte_at(text, dot) == '.' && is_digit(byte_at(text, dot - 1)) &&
           is_digit(byte_at(text, dot + 1));
  };
  return (is_alphanumeric(byte_at(text, edge - 1)) && is_alphanumeric(byte_at(text, edge))) ||
         has_decimals(edge) || has_decimals(edge - 1);
}

}  // namespace

Edits find_stored(std::string_view text, const std::map<std::string, std::string>& names_by_value,
                  const Placeholders& placeholders) {
  Edits edits;
  for (const auto& [value, name] : names_by_value) {
    if (skip_while(value, 0, is_blank) == value.size()) continue;
    for (size_t at = find_bytes(text, value); at != kNowhere;
         at = find_bytes(text, value, at + 1)) {
      const size_t end = at + value.size();
      const bool by_chance = value.size() < kUnmistakableSize &&
                             (is_inside_word(text, at) || is_inside_word(text, end));
      if (!by_chance && placeholders.end_of_enclosing(text, at, end) == 0)
        edits.push_back({at, end, "<" + name + ">"});
    }
  }
  merge_overlaps(edits);
  return edits;
}

}  // namespace retake::normalize
