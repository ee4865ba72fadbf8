#include "normalize/placeholders.h"

#include "normalize/characters.h"

namespace retake::normalize {
namespace {

constexpr size_t kLongestPlaceholder = 160;

bool is_placeholder_character(char c) {
  return is_alphanumeric(c) || c == '-' || c == '_' || c == ':';
}

}  // namespace

size_t placeholder_size(std::string_view text) {
  if (!text.starts_with('<')) return 0;
  const size_t end = skip_while(text.substr(0, kLongestPlaceholder), 1, is_placeholder_character);
  return end > 1 && byte_at(text, end) == '>' ? end + 1 : 0;
}

void Placeholders::add(std::string_view replacement) {
  for (size_t at = 0; at < replacement.size(); ++at) {
    const size_t size = placeholder_size(replacement.substr(at));
    if (size > 0) known_.emplace(replacement.substr(at, size));
  }
}

size_t Placeholders::end_of_enclosing(std::string_view text, size_t begin, size_t end) const {
  size_t start = begin;
  while (text[start] != '<') {
    if (start == 0 || begin - start > kLongestPlaceholder) return 0;
    if (start != begin && !is_placeholder_character(text[start])) return 0;
    --start;
  }
  const size_t size = placeholder_size(text.substr(start));
  const bool encloses = end <= start + size && end - begin < size;
  return encloses && known_.contains(text.substr(start, size)) ? start + size : 0;
}

}  // namespace retake::normalize
