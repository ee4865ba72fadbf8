#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "pty/screen/grid.h"
#include "schemas/line.h"

namespace retake::pty {

/// What the numbers in cells stand for.
struct CellTables {
  StyleTable styles;
  TextTable clusters;
};

/// Appends the bytes that a cell shows.
void append_cell_text(std::string& text, char32_t code, const CellTables& tables);

/// Lines in one string, with "\n" between them. Scrollback costs little more than its text so.
struct StyledText {
  struct Run {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    StyleId style = 0;
  };
  std::string text;
  std::vector<Run> runs;  ///< In order. Text in the default style has none.

  /// Appends the row's cells before column `end`.
  void append(const Row& row, int end, const CellTables& tables);
  /// A copy of all from `offset` on.
  StyledText from(size_t offset) const;
  /// The first run that ends after `offset`.
  size_t run_at(size_t offset) const;

  /// Visits each line that starts at or after `begin` and has its "\n". Lines that look the same
  /// come out the same: a blank has only the style that shows, or that of the words around it.
  void visit_lines(size_t begin, const StyleTable& styles,
                   const std::function<void(Line&, size_t offset)>& visit) const;
  void append_lines(size_t begin, const StyleTable& styles, std::vector<Line>& lines) const;
};

}  // namespace retake::pty
