#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "schemas/scenario.h"

namespace retake::cli {

/// Turns what a terminal sends into steps: `type`, `press` of one key, `paste`, `click` and
/// `scroll`. The terminal's own reports become nothing.
class InputDecoder {
 public:
  /// `keystroke` says that the bytes came alone from a keyboard, which tells Alt+x from Escape, x.
  void feed(std::string_view bytes, bool keystroke, std::deque<Step>& steps);
  /// Whether the input stops within what may be a sequence, such as after Escape.
  bool undecided() const { return !pending_.empty() && !pasting_; }
  /// Takes that input as keys, since no more has come.
  void decide(std::deque<Step>& steps);

 private:
  void decode(bool more_may_come, std::deque<Step>& steps);
  // These return the bytes that they took, or 0 where they need more.
  size_t decode_character(std::string_view rest, bool more_may_come, std::deque<Step>& steps);
  size_t decode_escape(std::string_view rest, std::deque<Step>& steps);
  size_t decode_csi(std::string_view rest, std::deque<Step>& steps);
  size_t decode_paste(std::string_view rest, std::deque<Step>& steps);

  std::string pending_;
  bool pasting_ = false;
  bool after_return_ = false;
};

Step press_step(const Key& key);
/// The key of a step that presses one, else a key with no name.
inline Key pressed_key(const Step& step) {
  return step.is<verb::Press>() ? step.as<verb::Press>()->keys[0] : Key{};
}
inline bool types_text(const Step& step) { return step.is<verb::Type>() || step.is<verb::Paste>(); }

}  // namespace retake::cli
