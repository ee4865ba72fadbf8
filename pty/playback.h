#pragma once

#include <optional>

#include "pty/emulator.h"
#include "schemas/capture.h"

namespace retake::pty {

/// The new size, where the frame is a resize.
std::optional<TerminalSize> resize_of(const Frame& frame);
/// What a terminal gets for the frame: its redraw, or its data, with CRs if a pipe took that.
std::string drawn_bytes(const Frame& frame);
void play_frame(const Frame& frame, Emulator& emulator);
/// What the frames drew: the transcript, the state, and as `final` the last alternate screen.
TerminalCapture render_frames(const Evidence& evidence);
/// Gives a capture that was read from an REA version 2 file its `terminal`. Others stay the same.
void draw_missing_terminal(Capture& capture);

}  // namespace retake::pty
