#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schemas/common.h"

namespace retake {

/// A run of styled text. In memory it counts bytes of the line; the file counts characters.
struct StyleSpan {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  /// Words in a fixed order, such as "bold red on-#102030 link=https://example.test/". No word
  /// holds a space or a semicolon.
  std::string style;
  bool operator==(const StyleSpan&) const = default;
};

/// A line of a terminal. The text is raw bytes, and need not be UTF-8.
struct Line {
  std::string text;
  std::vector<StyleSpan> styles;  ///< In order, without overlaps.
  bool operator==(const Line&) const = default;
};

/// Drops the blanks at the end that have no style.
inline void trim_line(Line& line) {
  const size_t styled = line.styles.empty() ? 0 : line.styles.back().end;
  while (line.text.size() > styled && line.text.back() == ' ') line.text.pop_back();
}

struct Screen {
  std::string name;
  TerminalSize size;
  Position cursor;
  std::vector<Line> lines;     ///< One for each row.
  bool cursor_hidden = false;  ///< Only a step's screen says so, and its `cursor` is then 0, 0.
  bool operator==(const Screen&) const = default;
};

/// A screen as the terminal holds it, with what normalizing needs to see across rows.
struct RawScreen {
  Screen screen;
  std::vector<bool> wraps;  ///< For each row, whether its text goes on in the next.
  std::string lead_in;      ///< The start of the first row's line, where that has scrolled off.
};

}  // namespace retake
