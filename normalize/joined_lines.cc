#include "normalize/joined_lines.h"

#include <algorithm>

#include "base/text.h"
#include "normalize/rules.h"

namespace retake::normalize {
namespace {

void add_style(Line& line, size_t begin, size_t end, const std::string& style) {
  if (begin >= end) return;
  if (!line.styles.empty() && line.styles.back().end == begin &&
      line.styles.back().style == style) {
    line.styles.back().end = static_cast<std::uint32_t>(end);
  } else {
    line.styles.push_back(
        {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end), style});
  }
}

}  // namespace

void append_line(Line& to, const Line& line) {
  const size_t offset = to.text.size();
  to.text += line.text;
  for (const StyleSpan& span : line.styles) {
    add_style(to, offset + span.begin, std::min(offset + span.end, to.text.size()), span.style);
  }
}

Line slice_line(const Line& line, size_t begin, size_t end) {
  Line part{line.text.substr(begin, end - begin), {}};
  auto span = std::partition_point(line.styles.begin(), line.styles.end(),
                                   [&](const StyleSpan& one) { return one.end <= begin; });
  for (; span != line.styles.end() && span->begin < end; ++span) {
    add_style(part, std::max<size_t>(span->begin, begin) - begin,
              std::min<size_t>(span->end, end) - begin, span->style);
  }
  return part;
}

std::vector<Line> split_at_newlines(const Line& joined) {
  std::vector<Line> lines;
  lines.reserve(std::count(joined.text.begin(), joined.text.end(), '\n') + 1);
  for (size_t begin = 0; begin <= joined.text.size();) {
    const size_t end = std::min(joined.text.find('\n', begin), joined.text.size());
    lines.push_back(slice_line(joined, begin, end));
    begin = end + 1;
  }
  return lines;
}

Line restyle(const EditedText& draft, const std::vector<StyleSpan>& styles) {
  Line line{std::string(draft.text()), {}};
  for (const StyleSpan& span : styles) {
    add_style(line, draft.forward(span.begin), draft.forward(span.end), span.style);
  }
  return line;
}

void normalize_links(std::vector<Line>& lines, const Rules& rules) {
  constexpr std::string_view kLink = "link=";
  for (Line& line : lines) {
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
}

}  // namespace retake::normalize
