#include "pty/history/erased_text.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "schemas/joined_lines.h"

namespace retake::pty {
namespace {

/// A few bytes can fill a screen and clear it, so the work is held in step with the output.
constexpr size_t kFreeErasedBytes = size_t{16} << 20;
constexpr size_t kErasedBytesPerToken = 40;
constexpr size_t kBytesPerErasedSpan = 48;

size_t hash_of(const Line& line) {
  const std::string_view text = line.text;
  return std::hash<std::string_view>()(text.substr(0, text.find_last_not_of(' ') + 1));
}

bool is_blank(const Line& line) { return line.text.find_first_not_of(' ') == std::string::npos; }

}  // namespace

std::vector<Line> ErasedText::read(const ScreenPair& screens, const ScreenBuffer& page,
                                   bool text_alone) const {
  const auto [columns, rows] = page.grid.size();
  std::vector<Line> lines;
  StyledText text = page.history.lines().from(page.history.open_line());
  bool masked = false;
  for (int index = 0; index < rows; ++index) {
    const Row& row = page.grid[index];
    if (row.wrap_at == 0 && text.text.empty() && !row.has_text()) continue;
    const int end = std::max(row.end(columns), row.wrap_at);
    text.append(row, end, screens.tables());
    masked = masked || std::any_of(mask_.begin(), mask_.end(), [&](const Rectangle& cells) {
               const int below_top = index - cells.corner.row;
               return below_top >= 0 && below_top < cells.size.rows && cells.corner.column < end;
             });
    if (row.wrap_at != 0 && index + 1 < rows) continue;
    text.text += '\n';
    if (text_alone) text.runs.clear();
    if (text_alone || !masked) text.append_lines(0, screens.tables().styles, lines);
    text = {};
    masked = false;
  }
  return lines;
}

void ErasedText::insert(size_t at, std::vector<Line> lines) {
  for (Line& line : lines) {
    cost_ += line.text.size() + line.styles.size() * kBytesPerErasedSpan;
    trim_line(line);
  }
  std::erase_if(lines,
                [&](const Line& line) { return is_blank(line) || kept_.contains(hash_of(line)); });
  for (const Line& line : lines) kept_.insert(hash_of(line));
  lines_.insert(lines_.begin() + static_cast<std::ptrdiff_t>(at),
                std::make_move_iterator(lines.begin()), std::make_move_iterator(lines.end()));
}

void ErasedText::keep_screen(const ScreenPair& screens, const ScreenBuffer& page) {
  truncated_ = truncated_ || cost_ > kFreeErasedBytes + screens.tokens() * kErasedBytesPerToken;
  if (truncated_) return;
  const size_t at = lines_.size();
  insert(at, read(screens, page, false));
  for (size_t index = at; &page != &screens.main() && index < lines_.size(); ++index)
    of_alternate_.insert(hash_of(lines_[index]));
  if (&page != &screens.main() || lines_.size() == at) return;
  last_screen_at_ = at;
  scrolled_by_then_ = page.history.line_count();
}

void ErasedText::keep_scrollback(const ScreenPair& screens) {
  const Scrollback& history = screens.main().history;
  if (history.line_count() == 0) return;
  std::vector<Line> lines;
  history.lines().append_lines(history.start(), screens.tables().styles, lines);
  // `clear` erases the screen first, and the scrollback is what came before it.
  const bool follows_screen = std::exchange(scrolled_by_then_, 0) == history.line_count();
  insert(follows_screen ? last_screen_at_ : lines_.size(), std::move(lines));
}

void ErasedText::mark_seen(const ScreenPair& screens, const ScreenBuffer& page) {
  for (const Line& line : read(screens, page, true)) seen_.insert(hash_of(line));
}

std::vector<Line> ErasedText::lines(const Line& transcript, bool with_alternate) const {
  if (lines_.empty()) return {};
  std::unordered_set<size_t> unseen = kept_;
  for (const size_t hash : seen_) unseen.erase(hash);
  if (!with_alternate) std::erase_if(unseen, [&](size_t it) { return of_alternate_.contains(it); });
  for_each_line(transcript.text, [&](std::string_view line) {
    const size_t begin = line.data() - transcript.text.data();
    unseen.erase(hash_of(slice_line(transcript, begin, begin + line.size())));
  });
  std::vector<Line> lines;
  std::copy_if(lines_.begin(), lines_.end(), std::back_inserter(lines),
               [&](const Line& line) { return unseen.contains(hash_of(line)); });
  return lines;
}

}  // namespace retake::pty
