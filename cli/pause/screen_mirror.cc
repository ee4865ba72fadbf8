#include "cli/pause/screen_mirror.h"

#include <algorithm>

#include "base/text.h"
#include "pty/repaint.h"

namespace retake::cli {
namespace {

/// The recorder reads the mouse in SGR form, and sends it on as the program asked.
std::string input_modes_like(const pty::Modes& modes) {
  std::string set = "\x1b[?9;1000;1002;1003;2004l";
  if (modes.mouse != pty::Modes::Mouse::kOff)
    set += format("\x1b[?{};1006h", static_cast<int>(modes.mouse));
  return modes.bracketed_paste ? set + "\x1b[?2004h" : set;
}

}  // namespace

ScreenMirror::ScreenMirror(RawConsole& console, const pty::Emulator& terminal,
                           const std::string& status)
    : console_(console),
      terminal_(terminal),
      status_{printable(status)},
      first_(terminal.visible_screen()) {
  status_.styles = {{0, static_cast<std::uint32_t>(status_.text.size()), "reverse"}};
  console_.show("\x1b[?1049h");
  update();
}

void ScreenMirror::update() {
  if (terminal_.in_synchronized_update() && !shown_.lines.empty()) return;
  Screen screen = terminal_.visible_screen();
  const bool is_untouched = screen == first_;
  const int rows = screen.size.rows;
  screen.cursor_hidden = !terminal_.cursor_visible();
  screen.size = console_size();
  screen.lines.resize(screen.size.rows);
  if (is_untouched || rows < screen.size.rows) screen.lines.back() = status_;
  std::string output;
  if (shown_.lines.empty() || screen.size != shown_.size) {
    output = "\x1b[m\x1b[2J";
    shown_ = {};
  }
  const std::string modes = input_modes_like(terminal_.modes());
  if (std::exchange(modes_, modes) != modes) output += modes;
  output += pty::repaint(shown_, screen);
  shown_ = std::move(screen);
  if (!output.empty()) console_.show(output);
}

}  // namespace retake::cli
