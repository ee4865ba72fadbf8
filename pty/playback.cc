#include "pty/playback.h"

#include <algorithm>

#include "base/text.h"
#include "pty/screen/styled_text.h"

namespace retake::pty {

std::optional<TerminalSize> resize_of(const Frame& frame) {
  constexpr std::int64_t kLargestSide = 1000;
  if (frame.stream != Frame::Stream::kResize) return std::nullopt;
  const std::vector<std::string_view> sides = split(frame.data, 'x');
  const std::int64_t columns = parse_integer(sides.front()).value_or(0);
  const std::int64_t rows = parse_integer(sides.back()).value_or(0);
  if (std::min(columns, rows) < 1 || std::max(columns, rows) > kLargestSide) return std::nullopt;
  return TerminalSize{static_cast<int>(columns), static_cast<int>(rows)};
}

std::string drawn_bytes(const Frame& frame) {
  if (frame.redraw) return *frame.redraw;
  if (frame.stream == Frame::Stream::kResize) return "";
  if (frame.stream == Frame::Stream::kTerminal) return frame.data;
  return replace_all(frame.data, "\n", "\r\n");
}

void play_frame(const Frame& frame, Emulator& emulator) {
  if (const auto size = resize_of(frame)) emulator.resize(*size);
  emulator.write(drawn_bytes(frame));
  emulator.take_replies();
}

TerminalCapture render_frames(const Evidence& evidence) {
  Emulator emulator(evidence.terminal_size);
  for (const Frame& frame : evidence.frames) play_frame(frame, emulator);
  emulator.finish();
  TerminalCapture terminal{.transcript = emulator.transcript(), .state = emulator.state()};
  if (auto last = emulator.last_alternate_screen()) {
    last->screen.name = "final";
    for (Line& line : last->screen.lines) trim_line(line);
    terminal.screens.push_back(std::move(last->screen));
  }
  return terminal;
}

void draw_missing_terminal(Capture& capture) {
  if (capture.from_rea_v2 && !capture.terminal && capture.evidence) {
    capture.terminal = render_frames(*capture.evidence);
  }
}

}  // namespace retake::pty
