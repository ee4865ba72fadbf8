#include "pty/screen/screen_pair.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"
#include "pty/sequences/tokenizer.h"

namespace retake::pty {
namespace {

constexpr size_t kMaxClusterBytes = 64;

Position clamped_to(Position position, TerminalSize size) {
  return {std::clamp(position.column, 0, size.columns - 1),
          std::clamp(position.row, 0, size.rows - 1)};
}

}  // namespace

ScreenPair::ScreenPair(TerminalSize size) : main_(size) { margins = whole(); }

int ScreenPair::cells_for(char32_t code) const { return code >= kStrayByte ? 1 : width_of(code); }

bool ScreenPair::at_line_start() const {
  if (cursor_.column != 0 || wrap_pending_) return false;
  if (cursor_.row > 0) return page().grid[cursor_.row - 1].wrap_at == 0;
  return page().history.open_line() == page().history.lines().text.size();
}

void ScreenPair::set_pen(const Style& pen) {
  if (pen.background != pen_.background) blank_ = kNotLookedUp;
  pen_ = pen;
  ink_ = kNotLookedUp;
}

void ScreenPair::set_link(std::string_view url) {
  pen_.link = tables_.styles.intern_link(url);
  ink_ = kNotLookedUp;
}

void ScreenPair::set_origin(Origin origin) {
  if (origin != origin_) ink_ = kNotLookedUp;
  origin_ = origin;
}

StyleId ScreenPair::ink() {
  if (ink_ == kNotLookedUp) {
    Style style = pen_;
    style.set(Style::kEchoed, origin_ == Origin::kEcho);
    style.set(Style::kFromStderr, origin_ == Origin::kStderr);
    ink_ = tables_.styles.intern(style);
  }
  return ink_;
}

Cell ScreenPair::blank() {
  if (blank_ == kNotLookedUp) blank_ = tables_.styles.intern({.background = pen_.background});
  return {.style = blank_};
}

void ScreenPair::wrap(int at_column) {
  const bool has_next_row = cursor_.row + 1 == margins.bottom || cursor_.row + 1 < size().rows;
  if (has_next_row && margins.left == 0 && right_edge() == size().columns) {
    active().grid.set_wrap(cursor_.row, at_column);
  }
  index();
  cursor_.column = margins.left;
}

Cell* ScreenPair::open_cells(int count) {
  Grid& grid = active().grid;
  if (insert) {
    grid.scroll_left({cursor_.row, cursor_.row + 1, cursor_.column, right_edge()}, -count, {});
  }
  return grid.edit(cursor_.row).open(cursor_.column, cursor_.column + count);
}

void ScreenPair::advance(int count) {
  const int edge = right_edge();
  wrap_pending_ = cursor_.column + count >= edge;
  cursor_.column = std::min(cursor_.column + count, edge - 1);
}

void ScreenPair::print_ascii(std::string_view text) {
  const StyleId style = ink();
  while (!text.empty()) {
    if (wrap_pending_ && autowrap) wrap(right_edge());
    const size_t count = std::min<size_t>(text.size(), right_edge() - cursor_.column);
    Cell* const cells = open_cells(static_cast<int>(count));
    for (size_t at = 0; at < count; ++at) cells[at] = {static_cast<char32_t>(text[at]), style};
    advance(static_cast<int>(count));
    tokens_ += count;
    text.remove_prefix(count);
  }
}

void ScreenPair::print(char32_t code) {
  const int width = cells_for(code);
  if (width == 0) {
    combine(code);
  } else {
    place(code, width);
  }
  ++tokens_;
}

void ScreenPair::repeat(char32_t code, int count) {
  const int width = cells_for(code);
  if (width == 0) return;
  // Once the history takes no more, further rows of the same character change nothing but the time.
  const int per_row = std::max((margins.right - margins.left) / width, 1);
  const int screenful = size().columns * (size().rows + 1);
  const bool rows_are_kept = autowrap && margins.top == 0 && margins.left == 0 &&
                             margins.right == size().columns && cursor_.row < margins.bottom &&
                             !page().history.truncated();
  if (!rows_are_kept && count > screenful) count = screenful + (count - screenful) % per_row;
  while (count > 0) {
    place(code, width);
    --count;
    const int run =
        width == 1 && !wrap_pending_ ? std::min(count, right_edge() - cursor_.column) : 0;
    if (run == 0) continue;
    std::fill_n(open_cells(run), run, Cell{code, ink()});
    advance(run);
    count -= run;
  }
}

void ScreenPair::place(char32_t code, int width) {
  width = std::min(width, size().columns);
  if (wrap_pending_ && autowrap) wrap(right_edge());
  if (cursor_.column + width > right_edge()) {
    if (autowrap) {
      wrap(cursor_.column);
    } else {
      cursor_.column = right_edge() - width;
    }
  }
  Cell* const cells = open_cells(width);
  cells[0] = {code, ink()};
  if (width == 2) cells[1] = {Cell::kRightHalf, ink()};
  advance(width);
}

void ScreenPair::combine(char32_t mark) {
  Row& row = active().grid.edit(cursor_.row);
  int column = wrap_pending_ ? cursor_.column : cursor_.column - 1;
  if (column < 0) return;
  if (row.at(column).code == Cell::kRightHalf) --column;
  if (column >= row.size()) row.open(column, column + 1);
  Cell& cell = row.cells[column];
  std::string text;
  append_cell_text(text, cell.code, tables_);
  append_utf8(text, mark);
  if (text.size() > kMaxClusterBytes) return;
  if (const std::uint32_t number = tables_.clusters.intern(text)) {
    cell.code = Cell::kCluster + number;
  }
}

void ScreenPair::move_to(Position position) {
  cursor_ = clamped_to(position, size());
  wrap_pending_ = false;
}

void ScreenPair::carriage_return() {
  cursor_.column = cursor_.column >= margins.left ? margins.left : 0;
  wrap_pending_ = false;
}

void ScreenPair::index() {
  wrap_pending_ = false;
  if (cursor_.row + 1 == margins.bottom) {
    if (margins.has_column(cursor_.column)) scroll_up(margins, 1, true);
  } else if (cursor_.row + 1 < size().rows) {
    ++cursor_.row;
  }
}

void ScreenPair::reverse_index() {
  wrap_pending_ = false;
  if (cursor_.row == margins.top) {
    if (margins.has_column(cursor_.column)) scroll_up(margins, -1, false);
  } else if (cursor_.row > 0) {
    --cursor_.row;
  }
}

void ScreenPair::erase(Rect area) {
  active().grid.fill(area, blank());
  if (area.top <= 1 && area.bottom == size().rows && area.left == 0 && page().grid[0].size() == 0) {
    active().history.end_line();
  }
}

void ScreenPair::erase_unprotected(Rect area) {
  Grid& grid = active().grid;
  for (int row = area.top; row < area.bottom; ++row) {
    const auto is_protected = [&](int column) {
      return tables_.styles[grid[row].at(column).style].style.has(Style::kProtected);
    };
    int begin = area.left;
    for (int column = begin; column < std::min(area.right, grid[row].size()); ++column) {
      if (!is_protected(column)) continue;
      grid.fill({row, row + 1, begin, column}, blank());
      begin = column + 1;
    }
    grid.fill({row, row + 1, begin, area.right}, blank());
  }
}

void ScreenPair::fill_with(char32_t code) { active().grid.fill(whole(), {.code = code}); }

void ScreenPair::scroll_up(Rect area, int count, bool keep) {
  ScreenBuffer& current = active();
  if (area.top == 0 && area.left == 0 && area.right == size().columns) {
    if (!keep || count < 0) current.history.end_line();
    for (int row = 0; keep && row < std::min(count, area.bottom); ++row) {
      current.history.push(current.grid[row], area.right, tables_, tokens_);
    }
  }
  current.grid.scroll_up(area, count, blank());
}

void ScreenPair::scroll_left(Rect area, int count) {
  active().grid.scroll_left(area, count, blank());
}

void ScreenPair::enter_alternate() {
  if (on_alternate_) return;
  alternate_.grid.resize(size());
  main_.cursor = cursor_;
  on_alternate_ = used_alternate_ = true;
  if (std::exchange(alternate_is_stale_, false)) alternate_.grid.fill(whole(), {});
}

void ScreenPair::leave_alternate(bool erase) {
  if (!on_alternate_) return;
  alternate_.cursor = cursor_;
  alternate_.history.end_line();
  alternate_is_stale_ = erase;
  on_alternate_ = false;
}

/// Rows leave by the top where that saves the cursor's row or text below it.
void ScreenPair::fit(ScreenBuffer& page, Position& cursor, TerminalSize size) {
  const TerminalSize old = page.grid.size();
  int last = old.rows - 1;
  while (last > cursor.row && page.grid[last].end(old.columns) == 0) --last;
  const int leaving = std::clamp(last + 1 - size.rows, 0, cursor.row);
  for (int row = 0; row < leaving; ++row) {
    page.history.push(page.grid[row], old.columns, tables_, tokens_);
  }
  if (leaving > 0) page.grid.scroll_up({0, old.rows, 0, old.columns}, leaving, {});
  page.grid.resize(size);
  cursor = clamped_to({cursor.column, cursor.row - leaving}, size);
}

void ScreenPair::resize(TerminalSize size) {
  const TerminalSize old = this->size();
  if (size == old) return;
  if (wrap_pending_ && size.columns > old.columns) {
    ++cursor_.column;
    wrap_pending_ = false;
  }
  // The cursor stood after text that now reaches the edge, so more text must not overwrite it.
  if (cursor_.column >= size.columns) wrap_pending_ = true;
  fit(active(), cursor_, size);
  if (on_alternate_) {
    fit(main_, main_.cursor, size);
    for (int row = 0; row < size.rows; ++row) alternate_.grid.edit(row);
  }
  margins = whole();
}

void ScreenPair::advance_marks(size_t keep_bytes) {
  main_.history.advance_mark(keep_bytes);
  alternate_.history.advance_mark(keep_bytes);
}

}  // namespace retake::pty
