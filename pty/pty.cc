#include "pty/pty.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/text.h"
#include "pty/modes.h"

namespace retake::pty {
namespace {

/// Flow control is off: a Ctrl+S that froze the output would look like a target that hangs.
void make_standard(termios& settings) {
  settings.c_iflag = ICRNL | IUTF8;
  settings.c_oflag = OPOST | ONLCR;
  settings.c_cflag = CS8 | CREAD;
  settings.c_lflag = ISIG | ICANON | IEXTEN | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE;
  cfsetspeed(&settings, B38400);
}

}  // namespace

std::vector<std::string> LineState::changes() const {
  std::vector<std::string> found;
  if (!canonical) found.emplace_back("raw mode");
  if (!echo) found.emplace_back("echo off");
  if (!signals) found.emplace_back("signal keys off");
  if (!output_processing) found.emplace_back("output processing off");
  return found;
}

Result<Pty> Pty::adopt(Fd master, TerminalSize size) {
  Pty pty;
  pty.master_ = std::move(master);
  int locked = 0;
  unsigned number = 0;
  if (ioctl(pty.master(), TIOCSPTLCK, &locked) < 0 || ioctl(pty.master(), TIOCGPTN, &number) < 0) {
    return fail_errno("unlock", "the terminal");
  }
  pty.slave_path_ = format("/dev/pts/{}", number);
  // By descriptor, because the master may belong to another mount namespace.
  pty.slave_.reset(ioctl(pty.master(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!pty.slave_) return fail_errno("open", pty.slave_path_);
  fcntl(pty.master(), F_SETFD, FD_CLOEXEC);
  set_nonblocking(pty.master());

  termios settings{};
  if (tcgetattr(pty.slave(), &settings) < 0)
    return fail_errno("read the settings of", "a terminal");
  make_standard(settings);
  if (tcsetattr(pty.slave(), TCSANOW, &settings) < 0) return fail_errno("set up", "the terminal");
  RETAKE_TRY(pty.resize(size));
  return pty;
}

Result<> Pty::resize(TerminalSize size) {
  winsize window{};
  window.ws_col = size.columns;
  window.ws_row = size.rows;
  window.ws_xpixel = size.columns * kCellWidth;
  window.ws_ypixel = size.rows * kCellHeight;
  if (ioctl(master(), TIOCSWINSZ, &window) < 0) return fail_errno("resize", "the terminal");
  return {};
}

LineState Pty::line_state() const {
  // The master reports the slave's settings, and still does after a hang-up.
  termios settings{};
  if (tcgetattr(master(), &settings) < 0) return {};
  return {.canonical = (settings.c_lflag & ICANON) != 0,
          .echo = (settings.c_lflag & ECHO) != 0,
          .signals = (settings.c_lflag & ISIG) != 0,
          .output_processing = (settings.c_oflag & OPOST) != 0,
          .end_of_file = static_cast<char>(settings.c_cc[VEOF])};
}

Fd Pty::open_slave(int flags) const {
  return Fd(::ioctl(master(), TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC));
}

std::optional<std::string> Pty::as_output(std::string_view bytes) const {
  termios settings{};
  ::tcgetattr(master(), &settings);
  const tcflag_t flags = (settings.c_oflag & OPOST) != 0 ? settings.c_oflag : 0;
  if ((flags & (OCRNL | ONOCR | OLCUC)) != 0 || (flags & TABDLY) == XTABS) return std::nullopt;
  return (flags & ONLCR) != 0 ? replace_all(bytes, "\n", "\r\n") : std::string(bytes);
}

bool Pty::stops_writer(pid_t pid) const {
  termios settings{};
  ::tcgetattr(master(), &settings);
  return (settings.c_lflag & TOSTOP) != 0 && ::tcgetpgrp(master()) != ::getpgid(pid);
}

}  // namespace retake::pty
