#include "capture/programs/step_screens.h"

namespace retake::capture {
namespace {

RawScreen look_at_step_screen(pty::Emulator& view) {
  view.mark_seen();
  RawScreen raw = view.screen();
  raw.screen.cursor_hidden = !view.cursor_visible();
  if (raw.screen.cursor_hidden) raw.screen.cursor = {};
  return raw;
}

}  // namespace

void StepScreens::keep(ProgramIo& io, std::string after) {
  if (io.terminal() == nullptr) return;
  RawScreen raw = look_at_step_screen(io.views().front());
  if (raw.screen == last_) return;
  last_ = raw.screen;
  rows_ += raw.screen.lines.size();
  if (truncated()) return;
  raw.screen.name = std::move(after);
  shots_.push_back({std::move(raw), io.mask()});
}

void StepScreens::note_snapshot(ProgramIo& io) {
  if (io.terminal() != nullptr) last_ = look_at_step_screen(io.views().front()).screen;
}

}  // namespace retake::capture
