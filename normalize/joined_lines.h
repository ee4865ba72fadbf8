#pragma once

#include <string_view>
#include <vector>

#include "normalize/edits.h"
#include "schemas/line.h"

// Many lines as one Line, so that a value is found whatever it spans and its styles can follow.

namespace retake::normalize {

class Rules;

void append_line(Line& to, const Line& line);
/// The bytes from `begin` to `end` with their styles.
Line slice_line(const Line& line, size_t begin, size_t end);
std::vector<Line> split_at_newlines(const Line& joined);
/// The draft's text, with `styles` of its source moved to match.
Line restyle(const EditedText& draft, const std::vector<StyleSpan>& styles);
/// A link's address is part of its style.
void normalize_links(std::vector<Line>& lines, const Rules& rules);

}  // namespace retake::normalize
