#pragma once

namespace retake::pty {

/// What the target has asked of the keyboard and the mouse.
struct Modes {
  /// The values are those of the private modes that choose them.
  enum class Mouse { kOff = 0, kPress = 9, kClick = 1000, kDrag = 1002, kMotion = 1003 };
  enum class MouseEncoding { kBytes = 0, kUtf8 = 1005, kSgr = 1006, kUrxvt = 1015, kPixels = 1016 };

  bool application_cursor = false;
  bool application_keypad = false;
  bool bracketed_paste = false;
  bool focus_reporting = false;
  bool newline = false;  ///< Enter sends CR LF, and LF returns the cursor.
  bool backspace_is_bs = false;
  bool alternate_screen = false;
  bool alternate_scroll = false;  ///< The wheel sends cursor keys on the alternate screen.
  Mouse mouse = Mouse::kOff;
  MouseEncoding mouse_encoding = MouseEncoding::kBytes;
  int modify_other_keys = 0;  ///< xterm's level, from 0 to 2.
  unsigned kitty_flags = 0;   ///< Of kitty's keyboard protocol.
};

/// The size in pixels that a cell is said to have.
inline constexpr int kCellWidth = 8;
inline constexpr int kCellHeight = 16;

}  // namespace retake::pty
