#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pty/screen/style_table.h"
#include "schemas/common.h"

namespace retake::pty {

struct Cell {
  static constexpr char32_t kEmpty = 0;
  static constexpr char32_t kRightHalf = 0x1FFFFF;
  /// Plus a number from a TextTable: a character with combining marks.
  static constexpr char32_t kCluster = 0x200000;

  char32_t code = kEmpty;  ///< Else a code point, or kStrayByte plus a byte.
  StyleId style = 0;
  bool operator==(const Cell&) const = default;
};

/// Ends are exclusive.
struct Rect {
  int top = 0;
  int bottom = 0;
  int left = 0;
  int right = 0;
  bool has_row(int row) const { return row >= top && row < bottom; }
  bool has_column(int column) const { return column >= left && column < right; }
  bool has(Position at) const { return has_row(at.row) && has_column(at.column); }
  bool operator==(const Rect&) const = default;
};

/// Only the cells up to the last one written are stored, so clearing costs the same at any width.
struct Row {
  /// May pass the screen's width after it shrank, so that the transcript loses nothing.
  std::vector<Cell> cells;
  Cell rest;        ///< Every cell after those.
  int wrap_at = 0;  ///< The column at which the text went on in the next row; 0 where it did not.
  /// The line that ends here as it was written, where the cells do not show all of that.
  std::string written;

  Cell at(int column) const { return column < size() ? cells[column] : rest; }
  int size() const { return static_cast<int>(cells.size()); }
  /// The column after the last cell that is not empty.
  int end(int columns) const;
  bool has_text() const;
  /// Makes cells `begin` to `end` writable, blanking a wide character that either edge cuts.
  Cell* open(int begin, int end) {
    while (size() < end) cells.push_back(rest);
    split_wide(begin);
    split_wide(end);
    return &cells[begin];
  }
  /// Makes every cell from `column` on `cell`.
  void fill_from(int column, Cell cell);
  void split_wide(int column) {
    if (column < size() && cells[column].code == Cell::kRightHalf) {
      cells[column - 1].code = cells[column].code = ' ';
    }
  }
};

/// The rows of one screen.
class Grid {
 public:
  explicit Grid(TerminalSize size) { resize(size); }

  TerminalSize size() const { return size_; }
  const Row& operator[](int row) const { return rows_[order_[row]]; }
  /// The row, without what lay beyond the screen's edge.
  Row& edit(int row) {
    Row& found = rows_[order_[row]];
    if (found.size() > size_.columns) clip(found);
    found.written.clear();
    return found;
  }
  void set_wrap(int row, int column) { rows_[order_[row]].wrap_at = column; }
  void set_written(int row, std::string text) { rows_[order_[row]].written = std::move(text); }

  void fill(Rect area, Cell cell);
  /// Moves the content up by `count` rows, or down where that is negative.
  void scroll_up(Rect area, int count, Cell blank);
  /// Moves the content left by `count` columns, or right where that is negative.
  void scroll_left(Rect area, int count, Cell blank);
  /// Adds or drops rows at the bottom.
  void resize(TerminalSize size);

 private:
  void clip(Row& row) const;
  /// Whole rows up by one, which is most of what a terminal does.
  void scroll_one(int top, int bottom, Cell blank);
  void rotate_rows(Rect area, int count);
  void copy_cells(int from_row, int to_row, int left, int right);

  TerminalSize size_{0, 0};
  std::vector<Row> rows_;
  std::vector<std::uint16_t> order_;  ///< Scrolling moves these, and no rows.
};

}  // namespace retake::pty
