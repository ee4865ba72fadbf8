#include "cli/key_reader.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/interrupts.h"

namespace retake::cli {

KeyReader::KeyReader() {
  sigprocmask(SIG_BLOCK, nullptr, &blocked_before_);
  defer_interrupts();
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, nullptr, &blocked);
  signals_.reset(signalfd(-1, &blocked, SFD_CLOEXEC));
  tcgetattr(STDIN_FILENO, &found_);
  termios single = found_;
  single.c_lflag &= ~(ICANON | ECHO | ISIG);
  single.c_cc[VMIN] = 1;
  single.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &single);
}

KeyReader::~KeyReader() {
  tcsetattr(STDIN_FILENO, TCSANOW, &found_);
  sigprocmask(SIG_SETMASK, &blocked_before_, nullptr);
}

std::optional<char> KeyReader::next() const {
  pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {signals_.get(), POLLIN, 0}};
  while (poll(watched, 2, -1) < 0 && errno == EINTR) continue;
  cc_t key = 0;
  if (watched[1].revents != 0 || read(STDIN_FILENO, &key, 1) != 1) return std::nullopt;
  if (key == found_.c_cc[VINTR] || key == found_.c_cc[VEOF]) return std::nullopt;
  // The rest of a sequence, such as the A of an arrow key, is no key of its own.
  if (key == '\x1b') tcflush(STDIN_FILENO, TCIFLUSH);
  return static_cast<char>(key);
}

}  // namespace retake::cli
