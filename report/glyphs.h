#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pty/style.h"
#include "schemas/line.h"

// Captured lines, cut up for drawing.

namespace retake::report {

/// A character with its combining marks. The views point into the line.
struct Glyph {
  std::string_view text;
  std::string_view style;
  int width = 1;
  bool changed = false;

  bool is_ascii() const { return text.size() == 1 && text[0] >= ' ' && text[0] < '\x7f'; }
};

std::vector<Glyph> glyphs_of(const Line& line);

/// Glyphs that are drawn as one piece. Fonts differ in how wide they make anything but ASCII, so
/// other text is drawn apart from it, to be fitted to its cells.
struct GlyphRun {
  std::string text;  ///< UTF-8 that is harmless in a document.
  std::string_view style;
  int column = 0;
  int width = 0;
  bool changed = false;
  bool ascii = true;
};

/// On a screen, what cannot be shown takes one cell, as U+FFFD. Elsewhere it becomes an escape.
enum class Unprintable { kOneCell, kEscape };
std::vector<GlyphRun> runs_of(const std::vector<Glyph>& glyphs, Unprintable unprintable);

/// The colours of pictures, as 0xRRGGBB. The sixteen named ones are easier to read than xterm's.
inline constexpr std::uint32_t kPictureForeground = 0xD7DCE5;
inline constexpr std::uint32_t kPictureBackground = 0x14171F;

/// A style with reverse, faint and hidden worked into its colours.
struct Paint {
  pty::Style style;
  std::uint32_t foreground = kPictureForeground;
  std::uint32_t background = kPictureBackground;
  std::uint32_t line_color = kPictureForeground;
  std::string decoration;  ///< For CSS's text-decoration-line.
};
Paint paint_of(std::string_view style_words);

}  // namespace retake::report
