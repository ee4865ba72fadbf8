#pragma once

#include <string>
#include <string_view>

#include "pty/screen/screen_pair.h"

namespace retake::pty {

/// Follows the line that is being written, for what a pipe would show of it and the screen does
/// not: tabs, blanks at its end, returns before its newline, and characters that leave no mark.
///
/// Only a line of the main screen counts that was written in one pass from its start. A program
/// that moves the cursor uses tabs and blanks to draw with, and may choose others the next time.
class WrittenLine {
 public:
  /// Each comes before the screen changes.
  void add(std::string_view text, const ScreenPair& screens) {
    if (state_ == State::kNone || returns_ > 0) begin(screens);
    if (state_ == State::kPlain) text_ += text;
  }
  void add_hidden(std::string_view text, const ScreenPair& screens) {
    add(text, screens);
    has_hidden_ = true;
  }
  void carriage_return() { ++returns_; }
  bool after_return() const { return returns_ > 0; }
  /// The line has ended, or the cursor has left it.
  void drop() {
    state_ = State::kNone;
    returns_ = 0;
  }

  /// Empty where the screen shows it all. Blanks are padding where the cursor is hidden.
  std::string text(bool cursor_visible) const;

 private:
  enum class State { kNone, kPlain, kDrawn };
  void begin(const ScreenPair& screens);

  State state_ = State::kNone;
  std::string text_;
  int returns_ = 0;
  bool has_hidden_ = false;
  bool overwrites_ = false;
};

}  // namespace retake::pty
