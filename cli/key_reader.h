#pragma once

#include <termios.h>

#include <csignal>
#include <optional>

#include "base/os/fd.h"

namespace retake::cli {

/// For as long as it lives, the terminal on standard input gives single keys and shows none.
/// SIGINT, SIGTERM and SIGHUP take effect only once the terminal is as it was.
class KeyReader {
 public:
  KeyReader();
  KeyReader(const KeyReader&) = delete;
  KeyReader& operator=(const KeyReader&) = delete;
  ~KeyReader();

  /// Nothing for Ctrl+C, Ctrl+D, the end of input or such a signal.
  std::optional<char> next() const;

 private:
  termios found_{};
  sigset_t blocked_before_{};
  Fd signals_;
};

}  // namespace retake::cli
