#include "capture/steps/text_watch.h"

namespace retake::capture {

TextWatch::TextWatch(ProgramIo& io, std::string text, std::optional<Regex> regex, bool scrolled)
    : io_(io), text_(std::move(text)), regex_(std::move(regex)), scrolled_(scrolled) {
  if (!scrolled_) return;
  // Text that is there from before the last input counts only if it is still there afterwards.
  was_shown_ = shown();
  io_.on_drawn = [this] {
    if (appeared_ || io_.in_synchronized_update()) return;
    const bool now_shown = shown();
    appeared_ = now_shown && !was_shown_;
    was_shown_ = now_shown;
  };
}

TextWatch::~TextWatch() { io_.on_drawn = nullptr; }

bool TextWatch::shown() {
  only_echoed_ = false;
  for (pty::Emulator& view : io_.views()) {
    if (found_in(view.recent_text(scrolled_))) return true;
  }
  // A later wait may look for what has scrolled past, so only a flood is forgotten.
  constexpr size_t kFlood = 64 * 1024;
  for (pty::Emulator& view : io_.views()) {
    if (scrolled_) view.forget_scrolled(kFlood + text_.size());
  }
  return false;
}

bool TextWatch::found_in(const pty::RecentText& recent) {
  for (size_t from = 0; from <= recent.text.size();) {
    Regex::Match match;
    if (regex_) {
      const auto found = regex_->search(recent.text, from);
      if (!found) return false;
      match = *found;
    } else {
      const size_t at = recent.text.find(text_, from);
      if (at == std::string::npos) return false;
      match = {at, at + text_.size()};
    }
    bool any_echoed = false;
    bool any_printed = false;
    for (size_t i = match.begin; i < match.end; ++i) {
      if (recent.text[i] != '\n') (recent.echoed[i] ? any_echoed : any_printed) = true;
    }
    if (any_printed || !any_echoed || !scrolled_) return true;
    only_echoed_ = true;
    from = match.begin + 1;
  }
  return false;
}

}  // namespace retake::capture
