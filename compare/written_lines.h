#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Output as a text test writes it down. No line here has its line end.

namespace retake::compare {

/// With control characters, backslashes and, where `ascii_only`, all other bytes as escapes, and
/// " (esc)" behind it.
std::string escaped_line(std::string_view line, bool ascii_only);

/// Tells whether an actual line is the written one, or fits its " (re)", " (glob)" or " (esc)", by
/// cram's rules. An expression that is not valid fits nothing.
using LineMatcher = std::function<bool(const std::string& actual)>;
LineMatcher matcher_for(const std::string& written);

/// Stands for any lines, where `align_lines` is told so.
inline constexpr std::string_view kAnyLines = "...";

/// A line of the written text that still holds, or one of the actual text.
struct AlignedLine {
  bool is_written = false;
  size_t index = 0;
};

/// The text that fits `actual` and keeps most of `written`. It is all of `written` and nothing else
/// exactly where that fits.
std::vector<AlignedLine> align_lines(const std::vector<std::string>& written,
                                     const std::vector<std::string>& actual, bool with_any_lines);

}  // namespace retake::compare
