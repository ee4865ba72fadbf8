#pragma once

#include <string_view>

#include "pty/screen/grid.h"
#include "pty/screen/scrollback.h"
#include "pty/width.h"

namespace retake::pty {

/// The main or the alternate screen.
struct ScreenBuffer {
  explicit ScreenBuffer(TerminalSize size) : grid(size) {}
  Grid grid;
  Scrollback history;
  Position cursor;  ///< Where it was when the page was last left.
};

/// The two screens, the cursor and the pen: all that printing and scrolling touch.
class ScreenPair {
 public:
  explicit ScreenPair(TerminalSize size);

  TerminalSize size() const { return page().grid.size(); }
  Rect whole() const { return {0, size().rows, 0, size().columns}; }
  const ScreenBuffer& page() const { return on_alternate_ ? alternate_ : main_; }
  const ScreenBuffer& main() const { return main_; }
  const ScreenBuffer& alternate() const { return alternate_; }
  bool on_alternate() const { return on_alternate_; }
  bool used_alternate() const { return used_alternate_; }
  const CellTables& tables() const { return tables_; }
  Position cursor() const { return cursor_; }
  Position cursor_of(const ScreenBuffer& of) const { return &of == &page() ? cursor_ : of.cursor; }
  /// The last column was written, and the next character will wrap.
  bool wrap_pending() const { return wrap_pending_; }
  const Style& pen() const { return pen_; }
  int cells_for(char32_t code) const;
  size_t tokens() const { return tokens_; }
  /// The cursor is in the first cell of a line, and not of a row that a line wrapped into.
  bool at_line_start() const;

  void set_pen(const Style& pen);
  void set_link(std::string_view url);
  Origin origin() const { return origin_; }
  void set_origin(Origin origin);
  /// Counts a control or a sequence towards what the history may hold.
  void count_token() { ++tokens_; }

  /// Notes how the line that ends in the cursor's row was written, until that row changes.
  void set_written(std::string text) { main_.grid.set_written(cursor_.row, std::move(text)); }

  void print_ascii(std::string_view text);
  void print(char32_t code);
  /// As `print`, but the copies do not count towards what the history may hold.
  void repeat(char32_t code, int count);

  /// Stops at the screen's edges.
  void move_to(Position position);
  /// As a tab does, which leaves a pending wrap pending.
  void slide_to(int column) { cursor_.column = column; }
  void carriage_return();
  void index();
  void reverse_index();

  void erase(Rect area);
  void erase_unprotected(Rect area);
  void fill_with(char32_t code);
  void erase_history() { main_.history.erase(); }
  /// With `keep`, rows that leave the top of the screen go to the history.
  void scroll_up(Rect area, int count, bool keep);
  void scroll_left(Rect area, int count);

  void enter_alternate();
  /// `erase` takes effect when it is next entered, so that it can be looked at until then.
  void leave_alternate(bool erase);
  void resize(TerminalSize size);
  void advance_marks(size_t keep_bytes);

  Rect margins;
  bool autowrap = true;
  bool insert = false;
  int (*width_of)(char32_t) = character_width;

 private:
  ScreenBuffer& active() { return on_alternate_ ? alternate_ : main_; }
  Cell blank();
  StyleId ink();
  int right_edge() const { return cursor_.column < margins.right ? margins.right : size().columns; }
  void wrap(int at_column);
  Cell* open_cells(int count);
  void advance(int count);
  void place(char32_t code, int width);
  void combine(char32_t mark);
  void fit(ScreenBuffer& page, Position& cursor, TerminalSize size);

  ScreenBuffer main_;
  ScreenBuffer alternate_{{1, 1}};
  bool on_alternate_ = false;
  bool used_alternate_ = false;
  bool alternate_is_stale_ = false;
  Position cursor_;
  bool wrap_pending_ = false;
  size_t tokens_ = 0;

  CellTables tables_;
  Style pen_;
  Origin origin_ = Origin::kOutput;
  static constexpr StyleId kNotLookedUp = ~StyleId{0};
  StyleId ink_ = 0;
  StyleId blank_ = 0;
};

}  // namespace retake::pty
