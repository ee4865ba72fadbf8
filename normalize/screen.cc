#include <algorithm>
#include <map>

#include "base/utf8.h"
#include "normalize/joined_lines.h"
#include "normalize/normalizer.h"
#include "normalize/rules.h"

namespace retake::normalize {
namespace {

/// Where each row of a line starts, the first apart.
using Breaks = std::vector<size_t>;

/// A screen's rows as the lines that were written.
struct Unwrapped {
  Line joined;
  size_t start = 0;  ///< Of the first row, after what has scrolled off.
  size_t cursor = 0;
  int cursor_past_text = 0;              ///< In columns.
  std::vector<size_t> row_starts;        ///< In `joined`.
  std::map<std::string, Breaks> breaks;  ///< By a line's text.
};

/// Lays the lines of a screen out again after their lengths changed.
class ScreenLayout {
 public:
  ScreenLayout(const RawScreen& raw, const Rules& rules)
      : raw_(raw), rows_(raw.screen.lines), columns_(raw.screen.size.columns), rules_(rules) {}

  Screen normalize(Completeness ending) const {
    const Unwrapped unwrapped = unwrap();
    const EditedText draft = rules_.apply(unwrapped.joined.text, Level::kEverything, ending);
    if (!draft.changed()) return raw_.screen;
    Screen screen = lay_out(unwrapped, draft, true);
    if (screen.lines.size() > rows_.size()) screen = lay_out(unwrapped, draft, false);
    screen.lines.resize(rows_.size());
    screen.cursor.row = std::min(screen.cursor.row, static_cast<int>(rows_.size()) - 1);
    return screen;
  }

 private:
  /// The bytes and the columns of as much of `text` as fits in `columns`.
  std::pair<size_t, int> measure(std::string_view text, int columns = 1 << 30) const {
    size_t at = 0;
    int used = 0;
    while (at < text.size()) {
      const Utf8Char next = decode_utf8(text.substr(at));
      const int width = next.valid ? rules_.character_width(next.code) : 1;
      if (used + width > columns) break;
      used += width;
      at += next.size;
    }
    return {at, used};
  }

  /// Full-screen programs let a padded or framed row wrap, and break a long path by themselves.
  bool flows_on(size_t row) const {
    if (row + 1 >= rows_.size()) return false;
    const std::string& text = rows_[row].text;
    if (row < raw_.wraps.size() && raw_.wraps[row]) {
      const char32_t last =
          text.size() < 3 ? 0 : decode_utf8(std::string_view(text).substr(text.size() - 3)).code;
      return !text.ends_with("    ") && (last < 0x2500 || last > 0x259F);
    }
    return measure(text).second == columns_ && rules_.path_spans(text, rows_[row + 1].text);
  }

  Unwrapped unwrap() const {
    Unwrapped out;
    std::string& text = out.joined.text;
    text = raw_.lead_in;
    out.start = text.size();
    size_t line_start = out.start;
    Breaks breaks;
    for (size_t row = 0; row < rows_.size(); ++row) {
      out.row_starts.push_back(text.size());
      if (static_cast<int>(row) == raw_.screen.cursor.row) {
        const auto [bytes, used] = measure(rows_[row].text, raw_.screen.cursor.column);
        out.cursor = text.size() + bytes;
        out.cursor_past_text = raw_.screen.cursor.column - used;
      }
      append_line(out.joined, rows_[row]);
      if (flows_on(row)) {
        breaks.push_back(text.size() - line_start);
        continue;
      }
      out.breaks[text.substr(line_start)] = std::exchange(breaks, {});
      if (row + 1 < rows_.size()) text += '\n';
      line_start = text.size();
    }
    return out;
  }

  /// A placeholder is kept in one piece.
  Breaks wrap(std::string_view text) const {
    Breaks breaks;
    for (size_t start = 0;;) {
      size_t end = start + std::max<size_t>(1, measure(text.substr(start), columns_).first);
      if (end >= text.size()) return breaks;
      const size_t open = text.rfind('<', end - 1);
      if (open != std::string_view::npos && open > start &&
          open + placeholder_size(text.substr(open)) > end) {
        end = open;
      }
      breaks.push_back(start = end);
    }
  }

  /// Without `may_wrap`, a changed line takes one row however long it is.
  Screen lay_out(const Unwrapped& unwrapped, const EditedText& draft, bool may_wrap) const {
    const Line all = restyle(draft, unwrapped.joined.styles);
    const size_t cursor = draft.forward(unwrapped.cursor);
    // With text on the last row the program may have placed every row, so none of them moves up.
    const bool anchored = !rows_.back().text.empty();
    Screen screen{raw_.screen.name, raw_.screen.size, {}, {}};
    size_t old_row = 0;
    for (size_t begin = draft.forward(unwrapped.start, OffsetMap::Side::kBegin);
         begin <= all.text.size();) {
      const size_t end = std::min(all.text.find('\n', begin), all.text.size());
      while (old_row < rows_.size() && draft.forward(unwrapped.row_starts[old_row]) < begin) {
        ++old_row;
      }
      if (anchored && old_row < rows_.size() && screen.lines.size() < old_row) {
        screen.lines.resize(old_row);
      }
      const std::string text = all.text.substr(begin, end - begin);
      const auto unchanged = unwrapped.breaks.find(text);
      Breaks breaks = unchanged != unwrapped.breaks.end() ? unchanged->second
                                                          : (may_wrap ? wrap(text) : Breaks());
      breaks.push_back(text.size());
      size_t from = begin;
      for (const size_t at : breaks) {
        if (cursor >= from && cursor <= begin + at) {
          const int used = measure(std::string_view(all.text).substr(from, cursor - from)).second;
          screen.cursor = {std::min(used + unwrapped.cursor_past_text, columns_ - 1),
                           static_cast<int>(screen.lines.size())};
        }
        screen.lines.push_back(slice_line(all, from, begin + at));
        from = begin + at;
      }
      begin = end + 1;
    }
    while (static_cast<int>(screen.lines.size()) > screen.cursor.row + 1 &&
           screen.lines.back().text.empty()) {
      screen.lines.pop_back();
    }
    return screen;
  }

  const RawScreen& raw_;
  const std::vector<Line>& rows_;
  int columns_;
  const Rules& rules_;
};

}  // namespace

Screen Normalizer::screen(const RawScreen& raw, Completeness ending) const {
  if (raw.screen.lines.empty()) return raw.screen;
  Screen result = ScreenLayout(raw, *rules_).normalize(ending);
  // A row that wraps comes with its blanks, which are not part of what a screen shows.
  for (Line& row : result.lines) {
    trim_line(row);
    normalize_links(row, *rules_);
  }
  return result;
}

}  // namespace retake::normalize
