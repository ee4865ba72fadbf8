#include <algorithm>

#include "pty/sequences/terminal.h"

namespace retake::pty {

VtermState& Terminal::vterm(Rect frame, Position cursor) {
  if (!vterm_) vterm_ = std::make_unique<VtermState>(screens_.size());
  vterm_->enter(frame, cursor);
  return *vterm_;
}

/// What absolute positions count from, and stop at.
Rect Terminal::origin_frame() const {
  return settings_.origin ? screens_.margins : screens_.whole();
}

/// What relative moves stop at: each margin that the cursor is not already beyond.
Rect Terminal::motion_frame() const {
  const Position at = screens_.cursor();
  Rect frame = screens_.margins;
  if (at.row < frame.top) frame.top = 0;
  if (at.row >= frame.bottom) frame.bottom = screens_.size().rows;
  if (at.column < frame.left) frame.left = 0;
  if (at.column >= frame.right) frame.right = screens_.size().columns;
  return frame;
}

void Terminal::home() { screens_.move_to({origin_frame().left, origin_frame().top}); }

void Terminal::move_back(int count) {
  const Position at = screens_.cursor();
  const Rect frame = motion_frame();
  if (!settings_.reverse_wrap || !screens_.autowrap) {
    return screens_.move_to({std::max(at.column - count, frame.left), at.row});
  }
  if (screens_.wrap_pending()) --count;
  const int width = frame.right - frame.left;
  const int cells = width * (frame.bottom - frame.top);
  const int from = (at.row - frame.top) * width + at.column - frame.left;
  const int to = ((from - count) % cells + cells) % cells;
  screens_.move_to({frame.left + to % width, frame.top + to / width});
}

void Terminal::tab(std::uint32_t command, int count) {
  count = std::min(count, screens_.size().columns);
  screens_.slide_to(vterm(motion_frame(), screens_.cursor()).run(command, {count}).column);
}

bool Terminal::run_motion(const Csi& csi) {
  const auto move = [&](Rect frame, std::initializer_list<int> parameters) {
    screens_.move_to(vterm(frame, screens_.cursor()).run(csi.command, parameters));
  };
  switch (csi.command) {
    case command_id("A"):  // CUU
    case command_id("B"):  // CUD
    case command_id("C"):  // CUF
    case command_id("E"):  // CNL
    case command_id("F"):  // CPL
      move(motion_frame(), {csi.count()});
      return true;
    case command_id("D"):  // CUB
      move_back(csi.count());
      return true;
    case command_id("H"):  // CUP
    case command_id("f"):  // HVP
      move(origin_frame(), {csi.count(0), csi.count(1)});
      return true;
    case command_id("G"):  // CHA
    case command_id("`"):  // HPA; libvterm does not count either from the left margin.
      move(origin_frame(), {csi.count() + origin_frame().left});
      return true;
    case command_id("a"):  // HPR
    case command_id("d"):  // VPA
    case command_id("e"):  // VPR
      move(origin_frame(), {csi.count()});
      return true;
    case command_id("I"):  // CHT
    case command_id("Z"):  // CBT
      tab(csi.command, csi.count());
      return true;
    case command_id("g"):  // TBC
      if (csi[0] == 0 || csi[0] == 3) {
        vterm(screens_.whole(), screens_.cursor()).run(csi.command, {csi[0]});
      }
      return true;
    case command_id("r"):  // DECSTBM
      set_margins(csi.count(), csi[1], false);
      return true;
    case command_id("s"):  // DECSLRM or SCOSC
      if (settings_.side_margins) {
        set_margins(csi.count(), csi[1], true);
      } else {
        save_cursor();
      }
      return true;
    case command_id("u"):  // SCORC
      restore_cursor();
      return true;
    default: return false;
  }
}

void Terminal::edit(Rect frame, Position from, std::uint32_t command, int parameter) {
  vterm(frame, from).run(command, {parameter});
  for (const VtermState::Edit& change : vterm_->edits()) {
    if (change.kind == VtermState::Edit::Kind::kErase) {
      screens_.erase(change.area);
    } else if (change.kind == VtermState::Edit::Kind::kEraseUnprotected) {
      screens_.erase_unprotected(change.area);
    } else if (change.up != 0) {
      screens_.scroll_up(change.area, change.up, command == command_id("S"));
    } else {
      screens_.scroll_left(change.area, change.left);
    }
  }
}

void Terminal::edit_rows(std::uint32_t command, int count) {
  const Rect frame = screens_.margins;
  const Position at = screens_.cursor();
  if (!frame.has(at)) return;
  edit(frame, at, command, std::min(count, frame.bottom - at.row));
  screens_.carriage_return();
}

/// Inserts or deletes at `column`, where the cursor is inside `frame`.
void Terminal::edit_columns(Rect frame, int column, std::uint32_t command, int count) {
  const Position at = screens_.cursor();
  if (frame.has(at)) edit(frame, {column, at.row}, command, std::min(count, frame.right - column));
}

/// Erasing below the cursor is how a prompt or a spinner redraws itself, and only from the first
/// cell is it a way to clear the screen.
void Terminal::keep_before_erasing(int which) {
  if (which == 3) erased_.keep_scrollback(screens_);
  if (which == 2 || (which == 0 && sent_home_ && screens_.cursor() == Position{})) {
    erased_.keep_screen(screens_, screens_.page());
  }
}

bool Terminal::run_edit(const Csi& csi) {
  const Position at = screens_.cursor();
  const Rect whole = screens_.whole();
  const Rect margins = screens_.margins;
  switch (csi.command) {
    case command_id("J"):   // ED
    case command_id("?J"):  // DECSED
      keep_before_erasing(csi[0]);
      if (csi[0] == 3) screens_.erase_history();
      [[fallthrough]];
    case command_id("K"):   // EL
    case command_id("?K"):  // DECSEL
      if (csi[0] > 2) return true;
      edit(whole, at, csi.command, csi[0]);
      break;
    case command_id("X"):  // ECH
      edit(whole, at, csi.command, std::min(csi.count(), whole.right - at.column));
      break;
    case command_id("@"):  // ICH
    case command_id("P"):  // DCH
      edit_columns({0, whole.bottom, margins.left, margins.right}, at.column, csi.command,
                   csi.count());
      break;
    case command_id("L"):  // IL
    case command_id("M"):  // DL
      edit_rows(csi.command, csi.count());
      return true;
    case command_id("S"):  // SU
    case command_id("T"):  // SD; with more parameters it tracks the mouse.
      if (csi.size > 1 && csi.command == command_id("T")) return true;
      edit(margins, at, csi.command, std::min(csi.count(), margins.bottom - margins.top));
      return true;
    case command_id("'}"):  // DECIC
    case command_id("'~"):  // DECDC
      edit_columns(margins, at.column, csi.command, csi.count());
      return true;
    case command_id(" @"):  // SL
      edit_columns(margins, margins.left, command_id("'~"), csi.count());
      return true;
    case command_id(" A"):  // SR
      edit_columns(margins, margins.left, command_id("'}"), csi.count());
      return true;
    default: return false;
  }
  screens_.move_to(at);  // These end a pending wrap.
  return true;
}

/// DECBI and DECFI, which scroll at the margin.
void Terminal::step_sideways(int direction) {
  const Position at = screens_.cursor();
  const Rect margins = screens_.margins;
  if (at.column == (direction < 0 ? margins.left : margins.right - 1)) {
    edit_columns(margins, margins.left, command_id(direction < 0 ? "'}" : "'~"), 1);
  } else {
    screens_.move_to({at.column + direction, at.row});
  }
}

void Terminal::set_margins(int first, int last, bool sides) {
  const int limit = sides ? screens_.size().columns : screens_.size().rows;
  if (last == 0 || last > limit) last = limit;
  if (first >= last) return;
  Rect& margins = screens_.margins;
  (sides ? margins.left : margins.top) = first - 1;
  (sides ? margins.right : margins.bottom) = last;
  home();
}

void Terminal::save_cursor() {
  settings_.saved[screens_.on_alternate()] = {screens_.cursor(), screens_.pen(), settings_.charsets,
                                              settings_.origin};
}

void Terminal::restore_cursor() {
  SavedCursor saved = settings_.saved[screens_.on_alternate()];
  saved.pen.link = screens_.pen().link;
  screens_.set_pen(saved.pen);
  settings_.charsets = saved.charsets;
  settings_.origin = saved.origin;
  const Rect frame = origin_frame();
  screens_.move_to({std::clamp(saved.position.column, frame.left, frame.right - 1),
                    std::clamp(saved.position.row, frame.top, frame.bottom - 1)});
}

}  // namespace retake::pty
