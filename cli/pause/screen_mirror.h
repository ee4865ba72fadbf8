#pragma once

#include <string>

#include "cli/record/raw_console.h"

namespace retake::cli {

/// Keeps the console's alternate screen looking like a program's terminal. The program's own
/// output could not do that: it started earlier, and on a terminal of another size.
class ScreenMirror {
 public:
  /// `status` stands below the screen. Where there is no room, it covers the last row until the
  /// screen changes.
  ScreenMirror(RawConsole& console, const pty::Emulator& terminal, const std::string& status);
  void update();

 private:
  RawConsole& console_;
  const pty::Emulator& terminal_;
  Line status_;
  Screen first_;  ///< The program's screen at the start.
  Screen shown_;
  std::string modes_;
};

}  // namespace retake::cli
