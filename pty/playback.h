#pragma once

#include <optional>

#include "pty/emulator.h"
#include "schemas/capture.h"

namespace retake::pty {

/// The new size, where the frame is a resize.
std::optional<TerminalSize> resize_of(const Frame& frame);
/// Output that went through a pipe is drawn as it would have been on a terminal.
void play_frame(const Frame& frame, Emulator& emulator);
/// What the frames drew: the transcript, the state, and as `final` the last alternate screen.
TerminalCapture render_frames(const Evidence& evidence);
/// Gives a capture that was read from an REA version 2 file its `terminal`. Others stay the same.
void draw_missing_terminal(Capture& capture);

}  // namespace retake::pty
