#include "pty/screen/grid.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace retake::pty {

int Row::end(int columns) const {
  if (rest != Cell{}) return std::max(columns, size());
  int column = size();
  while (column > 0 && cells[column - 1] == Cell{}) --column;
  return column;
}

bool Row::has_text() const {
  const auto is_text = [](Cell cell) { return cell.code != Cell::kEmpty && cell.code != ' '; };
  return is_text(rest) || std::any_of(cells.begin(), cells.end(), is_text);
}

void Row::fill_from(int column, Cell cell) {
  split_wide(column);
  if (column < size() || cell != rest) cells.resize(column, rest);
  rest = cell;
  wrap_at = 0;
}

void Grid::clip(Row& row) const {
  row.split_wide(size_.columns);
  row.cells.resize(size_.columns);
  row.wrap_at = std::min(row.wrap_at, size_.columns);
}

void Grid::fill(Rect area, Cell cell) {
  if (area.left >= area.right) return;
  for (int index = area.top; index < area.bottom; ++index) {
    Row& row = edit(index);
    if (area.right == size_.columns) {
      row.fill_from(area.left, cell);
    } else {
      std::fill_n(row.open(area.left, area.right), area.right - area.left, cell);
    }
  }
}

void Grid::rotate_rows(Rect area, int count) {
  const auto top = order_.begin() + area.top;
  const auto bottom = order_.begin() + area.bottom;
  std::rotate(top, count > 0 ? top + count : bottom + count, bottom);
  if (area.top > 0) set_wrap(area.top - 1, 0);
  if (count < 0) set_wrap(area.bottom - 1, 0);
}

void Grid::copy_cells(int from_row, int to_row, int left, int right) {
  std::copy_n(edit(from_row).open(left, right), right - left, edit(to_row).open(left, right));
}

void Grid::scroll_one(int top, int bottom, Cell blank) {
  const std::uint16_t reused = order_[top];
  std::copy(order_.begin() + top + 1, order_.begin() + bottom, order_.begin() + top);
  order_[bottom - 1] = reused;
  Row& row = rows_[reused];
  row.cells.clear();
  row.written.clear();
  row.rest = blank;
  row.wrap_at = 0;
  if (top > 0) set_wrap(top - 1, 0);
}

void Grid::scroll_up(Rect area, int count, Cell blank) {
  const bool whole_rows = area.left == 0 && area.right == size_.columns;
  if (whole_rows && count == 1) return scroll_one(area.top, area.bottom, blank);
  const int height = area.bottom - area.top;
  count = std::clamp(count, -height, height);
  if (whole_rows) {
    rotate_rows(area, count);
  } else {
    for (int step = 0; step < height - std::abs(count); ++step) {
      const int row = count > 0 ? area.top + step : area.bottom - 1 - step;
      copy_cells(row + count, row, area.left, area.right);
    }
  }
  if (count > 0) {
    area.top = area.bottom - count;
  } else {
    area.bottom = area.top - count;
  }
  fill(area, blank);
}

void Grid::scroll_left(Rect area, int count, Cell blank) {
  const int width = area.right - area.left;
  const int distance = std::min(std::abs(count), width);
  for (int index = area.top; index < area.bottom; ++index) {
    Row& row = edit(index);
    if (row.size() <= area.left && row.rest == blank) continue;
    Cell* const cells = row.open(area.left, area.right);
    if (count > 0) {
      row.split_wide(area.left + distance);
      std::fill(std::copy(cells + distance, cells + width, cells), cells + width, blank);
    } else {
      row.split_wide(area.right - distance);
      std::fill(cells, std::copy_backward(cells, cells + width - distance, cells + width), blank);
    }
  }
}

void Grid::resize(TerminalSize size) {
  if (size == size_) return;
  std::vector<Row> rows(size.rows);
  for (int index = 0; index < std::min(size.rows, size_.rows); ++index) {
    Row& row = rows[index] = std::move(rows_[order_[index]]);
    if (row.rest != Cell{}) row.cells.resize(row.end(size_.columns), row.rest);
    row.rest = {};
  }
  rows_ = std::move(rows);
  order_.resize(size.rows);
  std::iota(order_.begin(), order_.end(), 0);
  size_ = size;
}

}  // namespace retake::pty
