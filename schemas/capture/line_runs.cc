#include "schemas/capture/line_runs.h"

#include "base/text.h"
#include "base/utf8.h"

namespace retake {
namespace {

/// With its newline.
std::string_view first_line_of(std::string_view text) {
  const size_t end = text.find('\n');
  return end == std::string_view::npos ? text : text.substr(0, end + 1);
}

bool holds_one_plain_string(std::string_view line) {
  size_t at = 0;
  while (at < line.size() && line[at] == ' ') ++at;
  if (at == line.size() || line[at] != '"') return false;
  unsigned char seen = 0;
  for (++at; at < line.size() && line[at] != '"'; ++at) {
    const auto byte = static_cast<unsigned char>(line[at]);
    if (byte < ' ' || byte == '\\') return false;
    seen |= byte;
  }
  const std::string_view end = line.substr(at);
  return (end == "\",\n" || end == "\",\r\n") && (seen < 0x80 || is_utf8(line));
}

}  // namespace

LineRuns::LineRuns(std::string_view text) {
  constexpr int kShortestRun = 16;
  // Only after "[" or "," can a string that is followed by a comma be nothing but a list's item.
  bool item_may_follow = false;
  bool may_be_in_comment = false;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = first_line_of(text);
    text.remove_prefix(line.size());
    outline_ += line;
    if (item_may_follow && holds_one_plain_string(line)) {
      size_t size = 0;
      int count = 0;
      for (std::string_view next;
           holds_one_plain_string(next = first_line_of(text.substr(size)));) {
        size += next.size();
        ++count;
      }
      if (count >= kShortestRun) {
        runs_.emplace(number, text.substr(0, size));
        outline_.append(static_cast<size_t>(count), '\n');
      } else {
        outline_ += text.substr(0, size);
      }
      text.remove_prefix(size);
      number += count;
    }
    const std::string_view content = trim(line);
    // A string in a comment could hold the comment's end.
    may_be_in_comment = may_be_in_comment || content.starts_with("/*") || content.ends_with("/*");
    item_may_follow = !may_be_in_comment && (content.ends_with('[') || content.ends_with(','));
  }
}

std::string_view LineRuns::after_line(int number) const {
  const auto found = runs_.find(number);
  return found == runs_.end() ? std::string_view() : found->second;
}

std::string_view LineRuns::take_string(std::string_view& lines) {
  const std::string_view line = first_line_of(lines);
  lines.remove_prefix(line.size());
  const size_t begin = line.find('"') + 1;
  return line.substr(begin, line.rfind('"') - begin);
}

}  // namespace retake
