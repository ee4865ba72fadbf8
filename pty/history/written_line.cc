#include "pty/history/written_line.h"

#include <algorithm>

namespace retake::pty {

void WrittenLine::begin(const ScreenPair& screens) {
  state_ = !screens.on_alternate() && screens.at_line_start() ? State::kPlain : State::kDrawn;
  overwrites_ = state_ == State::kPlain && screens.main().grid[screens.cursor().row].has_text();
  text_.clear();
  returns_ = 0;
  has_hidden_ = false;
}

std::string WrittenLine::text(bool cursor_visible) const {
  if (state_ != State::kPlain) return "";
  const bool blanks_count = cursor_visible && !overwrites_;
  // The terminal's driver adds one return to each newline.
  const int returns = blanks_count ? std::max(returns_ - 1, 0) : 0;
  if (!has_hidden_ && returns == 0 && !(blanks_count && text_.ends_with(' '))) return "";
  if (!blanks_count) return text_.substr(0, text_.find_last_not_of(' ') + 1);
  return text_ + std::string(returns, '\r');
}

}  // namespace retake::pty
