#include <algorithm>

#include "pty/sequences/terminal.h"

namespace retake::pty {

VtermState& Terminal::vterm(Rect frame, Position cursor) {
  if (!vterm_) vterm_ = std::make_unique<VtermState>(canvas_.size());
  vterm_->enter(frame, cursor);
  return *vterm_;
}

/// What absolute positions count from, and stop at.
Rect Terminal::origin_frame() const { return settings_.origin ? canvas_.margins : canvas_.whole(); }

/// What relative moves stop at: each margin that the cursor is not already beyond.
Rect Terminal::motion_frame() const {
  const Position at = canvas_.cursor();
  Rect frame = canvas_.margins;
  if (at.row < frame.top) frame.top = 0;
  if (at.row >= frame.bottom) frame.bottom = canvas_.size().rows;
  if (at.column < frame.left) frame.left = 0;
  if (at.column >= frame.right) frame.right = canvas_.size().columns;
  return frame;
}

void Terminal::home() { canvas_.move_to({origin_frame().left, origin_frame().top}); }

void Terminal::move_back(int count) {
  const Position at = canvas_.cursor();
  const Rect frame = motion_frame();
  if (!settings_.reverse_wrap || !canvas_.autowrap) {
    return canvas_.move_to({std::max(at.column - count, frame.left), at.row});
  }
  if (canvas_.wrap_pending()) --count;
  const int width = frame.right - frame.left;
  const int cells = width * (frame.bottom - frame.top);
  const int from = (at.row - frame.top) * width + at.column - frame.left;
  const int to = ((from - count) % cells + cells) % cells;
  canvas_.move_to({frame.left + to % width, frame.top + to / width});
}

void Terminal::tab(std::uint32_t command, int count) {
  count = std::min(count, canvas_.size().columns);
  canvas_.slide_to(vterm(motion_frame(), canvas_.cursor()).run(command, {count}).column);
}

bool Terminal::run_motion(const Csi& csi) {
  const auto move = [&](Rect frame, std::initializer_list<int> parameters) {
    canvas_.move_to(vterm(frame, canvas_.cursor()).run(csi.command, parameters));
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
        vterm(canvas_.whole(), canvas_.cursor()).run(csi.command, {csi[0]});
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
      canvas_.erase(change.area);
    } else if (change.kind == VtermState::Edit::Kind::kEraseUnprotected) {
      canvas_.erase_unprotected(change.area);
    } else if (change.up != 0) {
      canvas_.scroll_up(change.area, change.up, command == command_id("S"));
    } else {
      canvas_.scroll_left(change.area, change.left);
    }
  }
}

void Terminal::edit_rows(std::uint32_t command, int count) {
  const Rect frame = canvas_.margins;
  const Position at = canvas_.cursor();
  if (!frame.has(at)) return;
  edit(frame, at, command, std::min(count, frame.bottom - at.row));
  canvas_.carriage_return();
}

/// Inserts or deletes at `column`, where the cursor is inside `frame`.
void Terminal::edit_columns(Rect frame, int column, std::uint32_t command, int count) {
  const Position at = canvas_.cursor();
  if (frame.has(at)) edit(frame, {column, at.row}, command, std::min(count, frame.right - column));
}

bool Terminal::run_edit(const Csi& csi) {
  const Position at = canvas_.cursor();
  const Rect whole = canvas_.whole();
  const Rect margins = canvas_.margins;
  switch (csi.command) {
    case command_id("J"):   // ED
    case command_id("?J"):  // DECSED
      if (csi[0] == 3) canvas_.erase_history();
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
  canvas_.move_to(at);  // These end a pending wrap.
  return true;
}

/// DECBI and DECFI, which scroll at the margin.
void Terminal::step_sideways(int direction) {
  const Position at = canvas_.cursor();
  const Rect margins = canvas_.margins;
  if (at.column == (direction < 0 ? margins.left : margins.right - 1)) {
    edit_columns(margins, margins.left, command_id(direction < 0 ? "'}" : "'~"), 1);
  } else {
    canvas_.move_to({at.column + direction, at.row});
  }
}

void Terminal::set_margins(int first, int last, bool sides) {
  const int limit = sides ? canvas_.size().columns : canvas_.size().rows;
  if (last == 0 || last > limit) last = limit;
  if (first >= last) return;
  Rect& margins = canvas_.margins;
  (sides ? margins.left : margins.top) = first - 1;
  (sides ? margins.right : margins.bottom) = last;
  home();
}

void Terminal::save_cursor() {
  settings_.saved[canvas_.on_alternate()] = {canvas_.cursor(), canvas_.pen(), settings_.charsets,
                                             settings_.origin};
}

void Terminal::restore_cursor() {
  SavedCursor saved = settings_.saved[canvas_.on_alternate()];
  saved.pen.link = canvas_.pen().link;
  canvas_.set_pen(saved.pen);
  settings_.charsets = saved.charsets;
  settings_.origin = saved.origin;
  const Rect frame = origin_frame();
  canvas_.move_to({std::clamp(saved.position.column, frame.left, frame.right - 1),
                   std::clamp(saved.position.row, frame.top, frame.bottom - 1)});
}

}  // namespace retake::pty
