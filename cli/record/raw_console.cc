#include "cli/record/raw_console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/os/fd.h"

namespace retake::cli {
namespace {

/// A run takes SIGINT, SIGTERM and SIGHUP as its cancellation. These would end retake at once.
constexpr int kFatalSignals[] = {SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,
                                 SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
constexpr std::string_view kLeaveAlternateScreen = "\x1b[?1049l";
constexpr std::string_view kUndoModes =
    "\x1b[?2026l"                // A synchronized update
    "\0337\x1b[?69l\x1b[r\0338"  // Margins, with the cursor kept in place
    "\x1b[m\x1b]8;;\x1b\\"       // The pen and a link
    "\x1b(B\x0f"                 // The character set
    "\x1b[4;20l\x1b[?7h"         // Insert, newline and wrap modes
    "\x1b[?25h\x1b[0 q"          // The cursor's visibility and shape
    // Cursor keys, reverse video, the mouse, focus reports and bracketed paste
    "\x1b[?1;5;9;1000;1002;1003;1004;1005;1006;1015;1016;2004l";
constexpr std::string_view kUndoColors = "\x1b]104\a\x1b]110\a\x1b]111\a\x1b]112\a";

/// Global, as a signal handler must reach it.
struct {
  pid_t owner = 0;
  int screen = -1;
  int input_flags = 0;
  termios settings{};
  volatile std::sig_atomic_t on_alternate_screen = 0;
  struct sigaction actions[std::size(kFatalSignals)] = {};
} console_as_found;

void restore_console_input() {
  if (console_as_found.screen >= 0) tcsetattr(STDIN_FILENO, TCSANOW, &console_as_found.settings);
  fcntl(STDIN_FILENO, F_SETFL, console_as_found.input_flags);
}

void restore_console_and_die(int signal) {
  // The run's helpers are forks, and have this handler too.
  if (getpid() == console_as_found.owner) {
    restore_console_input();
    const auto put = [](std::string_view text) {
      [[maybe_unused]] const ssize_t written =
          write(console_as_found.screen, text.data(), text.size());
    };
    if (console_as_found.on_alternate_screen != 0) put(kLeaveAlternateScreen);
    put(kUndoModes);
  }
  raise(signal);
}

/// The descriptor on which the terminal of standard input can be written, or -1.
int console_screen() {
  if (isatty(STDIN_FILENO) == 0) return -1;
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (isatty(fd) != 0) return fd;
  }
  return STDIN_FILENO;
}

}  // namespace

TerminalSize console_size() {
  constexpr int kLargestSide = 1000;
  winsize window{};
  if (ioctl(STDIN_FILENO, TIOCGWINSZ, &window) < 0 || window.ws_col == 0 || window.ws_row == 0) {
    return {};
  }
  return {std::min<int>(window.ws_col, kLargestSide), std::min<int>(window.ws_row, kLargestSide)};
}

RawConsole::RawConsole() : screen_(console_screen()) {
  if (screen_ >= 0 && tcgetattr(STDIN_FILENO, &console_as_found.settings) < 0) screen_ = -1;
  console_as_found.owner = getpid();
  console_as_found.screen = screen_;
  console_as_found.input_flags = fcntl(STDIN_FILENO, F_GETFL);
  struct sigaction action {};
  action.sa_handler = restore_console_and_die;
  action.sa_flags = SA_RESETHAND | SA_NODEFER;
  for (size_t index = 0; index < std::size(kFatalSignals); ++index) {
    sigaction(kFatalSignals[index], &action, &console_as_found.actions[index]);
  }
  if (!is_terminal()) return;
  termios raw = console_as_found.settings;
  cfmakeraw(&raw);
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

RawConsole::~RawConsole() {
  if (is_terminal()) {
    const std::vector<std::string> left = shadow_.state();
    std::string undo;
    if (shadow_.modes().alternate_screen) undo += kLeaveAlternateScreen;
    if (!left.empty()) undo += kUndoModes;
    if (std::find(left.begin(), left.end(), "colors changed") != left.end()) undo += kUndoColors;
    shadow_.write(undo);
    if (shadow_.cursor().column > 0) undo += "\r\n";
    (void)write_all(screen_, undo, "the terminal");
  }
  restore_console_input();
  for (size_t index = 0; index < std::size(kFatalSignals); ++index) {
    sigaction(kFatalSignals[index], &console_as_found.actions[index], nullptr);
  }
}

void RawConsole::show(std::string_view output) {
  if (!is_terminal()) return;
  const std::string shown = filter_.pass(output);
  shadow_.write(shown);
  console_as_found.on_alternate_screen = shadow_.modes().alternate_screen ? 1 : 0;
  // A terminal that has gone ends the recording through its input.
  (void)write_all(screen_, shown, "the terminal");
}

void RawConsole::take_keyboard_back() { restore_console_input(); }

}  // namespace retake::cli
