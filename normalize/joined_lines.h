#pragma once

#include <vector>

#include "normalize/edits.h"
#include "schemas/joined_lines.h"

// What normalizing does to the styles of lines.

namespace retake::normalize {

class Rules;

/// The draft's text, with `styles` of its source moved to match.
Line restyle(const EditedText& draft, const std::vector<StyleSpan>& styles);
/// A link's address is part of its style.
void normalize_links(Line& line, const Rules& rules);

}  // namespace retake::normalize
