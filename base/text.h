#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace retake {

/// Every piece, empty ones included: "a\n" gives "a" and "".
std::vector<std::string_view> split(std::string_view text, char separator);
/// As split at "\n", but owning. Empty text gives no lines.
std::vector<std::string> split_lines(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// ASCII only.
std::string to_lower(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

/// The whole text as a number, or nothing.
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);

/// Insertions, deletions, substitutions and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b);
/// The candidate that `word` is probably a misspelling of, or "".
std::string_view closest_word(std::string_view word,
                              const std::vector<std::string_view>& candidates);

/// One line that is safe on a terminal: control characters, direction overrides and bytes that
/// are not UTF-8 become escapes such as \r, \x1b and \u202e.
std::string printable(std::string_view text);
/// Quoted for /bin/sh, where needed.
std::string shell_quote(std::string_view word);
std::string shell_join(const std::vector<std::string>& words);
/// "1 file", "2 files".
std::string count_of(std::uint64_t count, std::string_view noun);

}  // namespace retake
