#include "normalize/joined_lines.h"

#include <algorithm>

#include "base/text.h"
#include "normalize/rules.h"

namespace retake::normalize {
Line restyle(const EditedText& draft, const std::vector<StyleSpan>& styles) {
  Line line{std::string(draft.text()), {}};
  for (const StyleSpan& span : styles) {
    add_style(line, draft.forward(span.begin), draft.forward(span.end), span.style);
  }
  return line;
}

void normalize_links(Line& line, const Rules& rules) {
  constexpr std::string_view kLink = "link=";
  for (StyleSpan& span : line.styles) {
    const size_t word = span.style.find(kLink);
    if (word == std::string::npos) continue;
    const size_t begin = word + kLink.size();
    const size_t size = std::min(span.style.find(' ', begin), span.style.size()) - begin;
    const std::string address =
        rules.apply(std::string_view(span.style).substr(begin, size), Level::kEverything).take();
    span.style.replace(begin, size, replace_all(replace_all(address, " ", "%20"), ";", "%3B"));
  }
}

}  // namespace retake::normalize
