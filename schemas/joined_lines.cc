#include "schemas/joined_lines.h"

#include <algorithm>

#include "base/os/memory.h"

namespace retake {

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

void append_line(Line& to, const Line& line) {
  const size_t offset = to.text.size();
  to.text += line.text;
  for (const StyleSpan& span : line.styles) {
    add_style(to, offset + span.begin, std::min(offset + span.end, to.text.size()), span.style);
  }
}

void append_next_line(Line& to, const Line& line) {
  if (!to.styles.empty() && to.styles.back().end == to.text.size() && !line.styles.empty() &&
      line.styles.front().begin == 0 && line.styles.front().style == to.styles.back().style) {
    ++to.styles.back().end;
  }
  to.text += '\n';
  append_line(to, line);
}

Line join_lines(const std::vector<Line>& lines) {
  Line joined;
  size_t size = lines.size();
  for (const Line& line : lines) size += line.text.size();
  reserve_for_filling(joined.text, size);
  for (const Line& line : lines)
    (&line == lines.data() ? append_line : append_next_line)(joined, line);
  return joined;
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
  reserve_for_filling(lines, std::count(joined.text.begin(), joined.text.end(), '\n') + 1);
  for_each_line(joined.text, [&](std::string_view line) {
    const size_t begin = line.data() - joined.text.data();
    lines.push_back(slice_line(joined, begin, begin + line.size()));
  });
  return lines;
}

}  // namespace retake
