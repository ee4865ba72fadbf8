#pragma once

#include <string>
#include <vector>

#include "compare/word_diff.h"
#include "schemas/line.h"

// The lines of a diff as a terminal shows them. All text that comes out is safe there and in a log.

namespace retake::report {

struct ShownLine {
  std::string text;  ///< With its sign, and with colours where they were asked for.
  int width = 0;     ///< In cells, without the sign.
};

struct LineLook {
  bool color = false;
  /// On a screen every line has its own colours. Elsewhere only one whose style changed does.
  bool on_screen = false;
  /// The cells of a screen's row to show. A line elsewhere is cut around its first change.
  int first_column = 0;
  int columns = 0;
};

ShownLine unchanged_line(const Line& line, const LineLook& look);
/// `other` is the line that it replaces or is replaced by, if any. The words that differ are
/// marked.
ShownLine changed_line(const Line& line, const Line* other, bool added, const LineLook& look);

/// Such as `styles of "ok": green → bold red`, for each kind of change. It holds captured text.
std::vector<std::string> style_notes(const Line& expected, const Line& actual);

/// At most a few rows of text, around the byte at `focus`.
std::string clipped(std::string_view text, size_t focus = 0);

}  // namespace retake::report
