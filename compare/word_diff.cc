#include "compare/word_diff.h"

#include <algorithm>
#include <cctype>

#include "base/utf8.h"
#include "compare/line_diff.h"

namespace retake::compare {
namespace {

/// Letters and digits run together, and so do blanks. Symbols and CJK stand alone.
enum class WordKind { kLetters, kBlanks, kSingle };

WordKind word_kind_of(const Utf8Char& next) {
  constexpr char32_t kFirstSymbol = 0x2000;
  if (next.code == ' ') return WordKind::kBlanks;
  if (!next.valid || next.code >= kFirstSymbol) return WordKind::kSingle;
  const bool is_letter = next.code >= 0xC0 || next.code == '_' ||
                         (next.code < 0x80 && std::isalnum(static_cast<int>(next.code)) != 0);
  return is_letter ? WordKind::kLetters : WordKind::kSingle;
}

/// Past a bound, all that lies between the start and the end that two lines share is one word.
std::vector<LineView> words_of_line(std::string_view text, std::string_view other) {
  constexpr size_t kLongestLineSplit = 20'000;
  if (std::max(text.size(), other.size()) > kLongestLineSplit) {
    const size_t head =
        std::mismatch(text.begin(), text.end(), other.begin(), other.end()).first - text.begin();
    const size_t end =
        text.rend() -
        std::mismatch(text.rbegin(), text.rend() - head, other.rbegin(), other.rend() - head).first;
    return {{text.substr(0, head)}, {text.substr(head, end - head)}, {text.substr(end)}};
  }
  std::vector<LineView> words;
  WordKind last = WordKind::kSingle;
  for (size_t at = 0; at < text.size();) {
    const Utf8Char next = decode_utf8(text.substr(at));
    const WordKind kind = word_kind_of(next);
    if (kind != last || kind == WordKind::kSingle) words.push_back({text.substr(at, 0)});
    words.back().text = {words.back().text.data(), words.back().text.size() + next.size};
    last = kind;
    at += next.size;
  }
  return words;
}

/// Reads a line's styles from left to right.
class StyleWalk {
 public:
  explicit StyleWalk(const Line& line) : line_(line) {}
  /// The style at a byte, and for how many bytes it lasts at least.
  std::pair<std::string_view, size_t> at(size_t byte) {
    while (next_ < line_.styles.size() && line_.styles[next_].end <= byte) ++next_;
    if (next_ == line_.styles.size()) return {"", line_.text.size() - byte};
    const StyleSpan& span = line_.styles[next_];
    if (span.begin > byte) return {"", span.begin - byte};
    return {span.style, span.end - byte};
  }

 private:
  const Line& line_;
  size_t next_ = 0;
};

}  // namespace

LineChanges diff_words(const Line& expected, const Line& actual) {
  const std::string_view left = expected.text;
  const std::string_view right = actual.text;
  LineChanges changes;
  StyleWalk left_styles(expected);
  StyleWalk right_styles(actual);
  size_t x = 0;
  size_t y = 0;
  const auto pass_shared_text = [&](size_t end) {
    while (x < end) {
      const auto [before, lasts_before] = left_styles.at(x);
      const auto [after, lasts_after] = right_styles.at(y);
      const size_t size = std::min({lasts_before, lasts_after, end - x});
      if (before != after)
        changes.styles.push_back({left.substr(x, size), right.substr(y, size), before, after});
      x += size;
      y += size;
    }
  };
  const auto bytes_in = [](std::span<const DiffLine> words) {
    size_t size = 0;
    for (const DiffLine& word : words) size += word.line.text.size();
    return size;
  };
  const std::vector<LineView> left_words = words_of_line(left, right);
  for (const Hunk& hunk : diff_lines(left_words, words_of_line(right, left))) {
    for (const HunkPart& part : parts_of(hunk)) {
      if (!part.has_change()) continue;
      const bool at_end = part.expected_start == left_words.size();
      pass_shared_text(at_end ? left.size()
                              : left_words[part.expected_start].text.data() - left.data());
      const WordChange change{left.substr(x, bytes_in(part.removed)),
                              right.substr(y, bytes_in(part.added))};
      if (!change.expected.empty() && !change.actual.empty()) {
        const std::string_view before = left_styles.at(x).first;
        const std::string_view after = right_styles.at(y).first;
        if (before != after)
          changes.styles.push_back({change.expected, change.actual, before, after});
      }
      changes.words.push_back(change);
      x += change.expected.size();
      y += change.actual.size();
    }
  }
  pass_shared_text(left.size());
  return changes;
}

}  // namespace retake::compare
