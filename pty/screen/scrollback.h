#pragma once

#include <cstddef>

#include "pty/recording.h"
#include "pty/screen/styled_text.h"

namespace retake::pty {

/// The rows that have scrolled off a screen.
class Scrollback {
 public:
  /// `tokens` counts the characters and sequences that the terminal has taken. Storage may grow
  /// only in step with it, since a few bytes can fill and scroll a whole screen.
  void push(const Row& row, int columns, const CellTables& tables, size_t tokens);
  /// The last row no longer goes on in the screen's first.
  void end_line();
  /// Hides all so far from the transcript. Waits still see it.
  void erase();
  bool truncated() const { return truncated_; }

  const StyledText& lines() const { return lines_; }
  /// Where the transcript starts in `lines`, and how many whole lines follow.
  size_t start() const { return start_; }
  size_t line_count() const { return line_count_; }
  const std::vector<WrittenText>& written() const { return written_; }
  /// Where the line starts that the screen's first row goes on with.
  size_t open_line() const { return open_line_; }

  /// Where the text starts that waits may still see.
  size_t mark() const { return mark_; }
  /// Moves the mark to the last `keep_bytes`, unless it is past them.
  void advance_mark(size_t keep_bytes);

 private:
  StyledText lines_;
  std::vector<WrittenText> written_;
  size_t start_ = 0;
  size_t line_count_ = 0;
  size_t open_line_ = 0;
  size_t mark_ = 0;
  size_t cost_ = 0;
  bool truncated_ = false;
};

}  // namespace retake::pty
