#include "pty/screen/vterm_state.h"

#include <vterm.h>

#include <algorithm>
#include <charconv>

#include "base/format.h"
#include "pty/emulator.h"
#include "pty/sequences/tokenizer.h"

namespace retake::pty {
namespace {

using VtermEdits = std::vector<VtermState::Edit>;

Rect rect_from_vterm(VTermRect rect) {
  return {rect.start_row, rect.end_row, rect.start_col, rect.end_col};
}

int note_scroll(VTermRect rect, int up, int left, void* edits) noexcept {
  static_cast<VtermEdits*>(edits)->push_back(
      {VtermState::Edit::Kind::kScroll, rect_from_vterm(rect), up, left});
  return 1;
}

int note_erase(VTermRect rect, int selective, void* edits) noexcept {
  using Kind = VtermState::Edit::Kind;
  static_cast<VtermEdits*>(edits)->push_back(
      {selective != 0 ? Kind::kEraseUnprotected : Kind::kErase, rect_from_vterm(rect)});
  return 1;
}

constexpr VTermStateCallbacks kEditCallbacks = {.scrollrect = note_scroll, .erase = note_erase};

}  // namespace

VtermState::VtermState(TerminalSize size) : vterm_(vterm_new(size.rows, size.columns)) {
  VTermState* const state = vterm_obtain_state(vterm_);
  vterm_state_reset(state, 1);
  vterm_state_set_callbacks(state, &kEditCallbacks, &edits_);
  // Origin mode, and left and right margins. Version 0.1.4 takes only one mode at a time.
  queue(command_id("?h"), {6});
  queue(command_id("?h"), {69});
}

VtermState::~VtermState() { vterm_free(vterm_); }

void VtermState::resize(TerminalSize size) {
  // libvterm keeps margins that the new size puts out of range.
  queue(command_id("r"), {});
  queue(command_id("s"), {});
  send();
  vterm_set_size(vterm_, size.rows, size.columns);
  frame_ = {};
}

void VtermState::enter(Rect frame, Position cursor) {
  if (frame != frame_) {
    queue(command_id("r"), {frame.top + 1, frame.bottom});
    queue(command_id("s"), {frame.left + 1, frame.right});
  } else if (cursor == cursor_) {
    return;
  }
  frame_ = frame;
  queue(command_id("H"),
        {std::max(cursor.row - frame.top, 0) + 1, std::max(cursor.column - frame.left, 0) + 1});
}

Position VtermState::run(std::uint32_t command, std::initializer_list<int> parameters) {
  queue(command, parameters);
  send();
  return cursor_;
}

void VtermState::set_tab_stop() {
  queued_ += "\x1bH";
  send();
}

void VtermState::queue(std::uint32_t command, std::initializer_list<int> parameters) {
  const char modifier = static_cast<char>(command >> 8);
  queued_ += modifier == '?' ? "\x1b[?" : "\x1b[";
  for (const int& parameter : parameters) {
    if (&parameter != parameters.begin()) queued_ += ';';
    char digits[12];
    queued_.append(digits, std::to_chars(digits, std::end(digits), parameter).ptr - digits);
  }
  if (modifier != 0 && modifier != '?') queued_ += modifier;
  queued_ += static_cast<char>(command);
}

void VtermState::send() {
  edits_.clear();
  vterm_input_write(vterm_, queued_.data(), queued_.size());
  queued_.clear();
  VTermPos position{};
  vterm_state_get_cursorpos(vterm_obtain_state(vterm_), &position);
  cursor_ = {position.col, position.row};
}

std::string vterm_version() {
#ifdef VTERM_VERSION_PATCH
  return format("{}.{}.{}", VTERM_VERSION_MAJOR, VTERM_VERSION_MINOR, VTERM_VERSION_PATCH);
#else
  return format("{}.{}", VTERM_VERSION_MAJOR, VTERM_VERSION_MINOR);
#endif
}

}  // namespace retake::pty
