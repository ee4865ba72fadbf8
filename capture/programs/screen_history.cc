#include "capture/programs/screen_history.h"

#include <algorithm>

#include "base/text.h"
#include "pty/emulator.h"

namespace retake::capture {

bool ScreenHistory::has_shown(std::string_view text) const {
  const auto has_it_whole = [&](const Part& part) { return contains(part.bytes, text); };
  if (std::any_of(parts_.begin(), parts_.end(), has_it_whole)) return true;
  // It may have been drawn in parts, between styles or over what was there.
  pty::Emulator view(parts_.front().size);
  for (const Part& part : parts_) {
    view.resize(part.size);
    for (std::string_view left = part.bytes; !left.empty();) {
      const std::string_view piece = left.substr(0, left.find_first_of("\r\b\x1b", 1));
      left.remove_prefix(piece.size());
      view.write(piece);
      if (piece.find_first_of(text) != std::string_view::npos &&
          contains(view.recent_text(false).text, text))
        return true;
    }
  }
  return false;
}

}  // namespace retake::capture
