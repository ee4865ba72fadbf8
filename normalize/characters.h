#pragma once

#include <cstring>
#include <string_view>

// ASCII classes that no locale changes, and searching.

namespace retake::normalize {

inline constexpr size_t kNowhere = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_lower_case(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper_case(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }
constexpr bool is_hex(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_base64(char c) {
  return is_alphanumeric(c) || c == '+' || c == '/' || c == '-' || c == '_';
}

/// NUL outside the text, also for a position that went below zero.
constexpr char byte_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : 0; }

template <typename Test>
size_t skip_while(std::string_view text, size_t at, Test test) {
  while (at < text.size() && test(text[at])) ++at;
  return at;
}

template <typename Test>
size_t skip_back_while(std::string_view text, size_t at, Test test) {
  while (at > 0 && test(text[at - 1])) --at;
  return at;
}

/// As string_view::find, which is slow where the first byte is common.
inline size_t find_bytes(std::string_view text, std::string_view part, size_t from = 0) {
  // Looking for one byte is many times faster, and often settles it.
  from = part.empty() ? from : text.find(part[0], from);
  if (from >= text.size()) return kNowhere;
  const void* found = ::memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? kNowhere : static_cast<const char*>(found) - text.data();
}

}  // namespace retake::normalize
