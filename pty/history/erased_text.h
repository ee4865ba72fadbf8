#pragma once

#include <cstddef>
#include <unordered_set>
#include <vector>

#include "pty/screen/screen_pair.h"

namespace retake::pty {

/// The lines that clearing the screen took away. A line is kept the first time only, and not at all
/// where it was looked at, so a program that clears and redraws equals one that draws the changes.
class ErasedText {
 public:
  /// Lines that reach into `mask` are not kept.
  explicit ErasedText(std::vector<Rectangle> mask) : mask_(std::move(mask)) {}

  /// Each comes before that is erased.
  void keep_screen(const ScreenPair& screens, const ScreenBuffer& page);
  void keep_scrollback(const ScreenPair& screens);
  /// What the screen shows now has been looked at.
  void mark_seen(const ScreenPair& screens, const ScreenBuffer& page);

  /// Without those that were seen, or that are in `transcript`.
  std::vector<Line> lines(const Line& transcript, bool with_alternate) const;
  bool truncated() const { return truncated_; }

 private:
  /// `text_alone` reads every line, masked or not, without its styles.
  std::vector<Line> read(const ScreenPair& screens, const ScreenBuffer& page,
                         bool text_alone) const;
  void insert(size_t at, std::vector<Line> lines);

  std::vector<Rectangle> mask_;
  std::vector<Line> lines_;
  std::unordered_set<size_t> kept_;  ///< Hashes of texts, as are those seen.
  std::unordered_set<size_t> seen_;
  std::unordered_set<size_t> of_alternate_;
  /// Where the main screen's last lines start, and how much had scrolled off it before them.
  size_t last_screen_at_ = 0;
  size_t scrolled_by_then_ = 0;
  size_t cost_ = 0;
  bool truncated_ = false;
};

}  // namespace retake::pty
