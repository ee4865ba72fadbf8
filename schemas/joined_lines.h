#pragma once

#include <string_view>
#include <vector>

#include "schemas/line.h"

// Many lines as one Line, with "\n" between them. They then cost little more than their text, a
// value is found whatever it spans, and its styles can follow.

namespace retake {

/// Extends the last span where it has that style and ends at `begin`.
void add_style(Line& line, size_t begin, size_t end, const std::string& style);
void append_line(Line& to, const Line& line);
/// Appends "\n" and the line. A style that goes on from the line before stays one span.
void append_next_line(Line& to, const Line& line);
Line join_lines(const std::vector<Line>& lines);
/// The bytes from `begin` to `end` with their styles.
Line slice_line(const Line& line, size_t begin, size_t end);
std::vector<Line> split_at_newlines(const Line& joined);

/// Calls `visit` with each line of the text, without its "\n".
template <typename Visit>
void for_each_line(std::string_view text, Visit visit) {
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    visit(text.substr(0, end));
  }
  visit(text);
}

}  // namespace retake
