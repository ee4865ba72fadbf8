#pragma once

#include <string_view>

#include "cli/record/query_filter.h"
#include "pty/emulator.h"

namespace retake::cli {

/// The size of the terminal on standard input, or the default where there is none.
TerminalSize console_size();

/// Standard input and, where that is a terminal, its screen, lent to a target. They are put back
/// when this is destroyed, and when a signal ends retake. Only one may exist at a time.
class RawConsole {
 public:
  RawConsole();
  RawConsole(const RawConsole&) = delete;
  RawConsole& operator=(const RawConsole&) = delete;
  ~RawConsole();

  bool is_terminal() const { return screen_ >= 0; }
  void show(std::string_view output);
  /// Ends raw mode early, so that Ctrl+C interrupts retake again.
  void take_keyboard_back();

 private:
  int screen_ = -1;
  QueryFilter filter_;
  pty::Emulator shadow_{console_size()};  ///< Knows what must be undone.
};

}  // namespace retake::cli
