#pragma once

#include <optional>
#include <string>

#include "base/regex.h"
#include "capture/programs/program_io.h"

namespace retake::capture {

/// Looks out for text in the target's output, for as long as it lives.
class TextWatch {
 public:
  /// Looks for `regex` where there is one, else for `text`. `scrolled` includes what has scrolled
  /// past since the last input.
  TextWatch(ProgramIo& io, std::string text, std::optional<Regex> regex, bool scrolled);
  TextWatch(const TextWatch&) = delete;
  TextWatch& operator=(const TextWatch&) = delete;
  ~TextWatch();

  /// The text is there now, as more than the terminal's echo of what was typed.
  bool shown();
  /// The text was drawn since this watch began, though it may have been overwritten since.
  bool appeared() const { return appeared_; }
  /// The last look found it as echo alone.
  bool only_echoed() const { return only_echoed_; }

 private:
  bool found_in(const pty::RecentText& recent);

  ProgramIo& io_;
  std::string text_;
  std::optional<Regex> regex_;
  bool scrolled_;
  bool was_shown_ = false;
  bool appeared_ = false;
  bool only_echoed_ = false;
};

}  // namespace retake::capture
