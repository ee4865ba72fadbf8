#include "capture/screen_shots.h"

#include <algorithm>

#include "base/utf8.h"
#include "pty/width.h"

namespace retake::capture {
namespace {

/// Appends the columns of `line` from `first` up to `end`. Half of a wide character becomes a
/// blank.
void append_columns(Line& to, const Line& line, int first, int end) {
  auto span = line.styles.begin();
  int column = 0;
  bool kept = false;
  for (size_t at = 0; at < line.text.size();) {
    const Utf8Char next = decode_utf8(std::string_view(line.text).substr(at));
    const int width = next.valid ? pty::character_width(next.code) : 1;
    if (width > 0) kept = column >= first && column + width <= end;
    const auto begin = static_cast<std::uint32_t>(to.text.size());
    if (kept) {
      to.text.append(line.text, at, next.size);
    } else if (column < end && column + width > first) {
      to.text += ' ';
    }
    while (span != line.styles.end() && span->end <= at) ++span;
    if (kept && span != line.styles.end() && span->begin <= at) {
      const bool goes_on = !to.styles.empty() && to.styles.back().end == begin &&
                           to.styles.back().style == span->style;
      if (!goes_on) to.styles.push_back({begin, begin, span->style});
      to.styles.back().end = static_cast<std::uint32_t>(to.text.size());
    }
    column += width;
    at += next.size;
  }
}

Rectangle on_screen(Rectangle cells, TerminalSize size) {
  cells.size.columns = std::clamp(size.columns - cells.corner.column, 0, cells.size.columns);
  cells.size.rows = std::clamp(size.rows - cells.corner.row, 0, cells.size.rows);
  return cells;
}

bool holds_cell(const Rectangle& cells, Position cell) {
  const Position inside{cell.column - cells.corner.column, cell.row - cells.corner.row};
  return inside.column >= 0 && inside.column < cells.size.columns && inside.row >= 0 &&
         inside.row < cells.size.rows;
}

void apply_rectangles(Screen& screen, const ScreenShot& shot) {
  for (const Rectangle& cells : shot.mask) mask_screen(screen, cells);
  if (shot.region) crop_screen(screen, *shot.region);
}

}  // namespace

void mask_screen(Screen& screen, const Rectangle& cells) {
  const Rectangle shown = on_screen(cells, screen.size);
  const int end = shown.corner.column + shown.size.columns;
  for (int row = shown.corner.row; row < shown.corner.row + shown.size.rows; ++row) {
    Line masked;
    append_columns(masked, screen.lines[row], 0, shown.corner.column);
    masked.text.append(shown.size.columns, ' ');
    append_columns(masked, screen.lines[row], end, screen.size.columns);
    trim_line(masked);
    screen.lines[row] = std::move(masked);
  }
  if (holds_cell(shown, screen.cursor)) screen.cursor = shown.corner;
}

void crop_screen(Screen& screen, const Rectangle& cells) {
  const Rectangle shown = on_screen(cells, screen.size);
  std::vector<Line> lines(shown.size.rows);
  for (int row = 0; row < shown.size.rows; ++row) {
    append_columns(lines[row], screen.lines[shown.corner.row + row], shown.corner.column,
                   shown.corner.column + shown.size.columns);
    trim_line(lines[row]);
  }
  const Position cursor = holds_cell(shown, screen.cursor) ? screen.cursor : shown.corner;
  screen = {screen.name,
            shown.size,
            {cursor.column - shown.corner.column, cursor.row - shown.corner.row},
            std::move(lines)};
}

bool shows_secret(const RawScreen& raw, const normalize::Normalizer& normalizer) {
  std::string text = raw.lead_in;
  for (size_t row = 0; row < raw.screen.lines.size(); ++row) {
    text += raw.screen.lines[row].text;
    if (row >= raw.wraps.size() || !raw.wraps[row]) text += '\n';
  }
  return normalizer.holds_secret(text);
}

Screen normalize_shot(ScreenShot shot, const normalize::Normalizer& normalizer,
                      normalize::Completeness completeness) {
  if (shot.mask.empty() && !shot.region) return normalizer.screen(shot.raw, completeness);
  if (shows_secret(shot.raw, normalizer)) {
    Screen screen = normalizer.screen(shot.raw, completeness);
    apply_rectangles(screen, shot);
    return screen;
  }
  RawScreen& raw = shot.raw;
  apply_rectangles(raw.screen, shot);
  if (shot.region) raw = {std::move(raw.screen)};
  // A row that a mask has shortened no longer runs into the next.
  for (size_t row = 0; row < raw.wraps.size(); ++row) {
    raw.wraps[row] = raw.wraps[row] &&
                     pty::text_width(raw.screen.lines[row].text) >= raw.screen.size.columns - 1;
  }
  return normalizer.screen(raw, completeness);
}

}  // namespace retake::capture
