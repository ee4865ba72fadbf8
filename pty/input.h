#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "pty/modes.h"
#include "schemas/common.h"

// What a terminal sends for a person's actions. An error has the status of a failed step.

namespace retake::pty {

Result<std::string> encode_key(const Key& key, const Modes& modes);
/// Newlines go as CR, as terminals paste them. Text cannot end its own bracket early.
Result<std::string> encode_paste(std::string_view text, const Modes& modes);
/// A press and a release.
Result<std::string> encode_click(Position at, const Modes& modes,
                                 MouseButton button = MouseButton::kLeft);
/// The press, each cell on the way that the program asked to hear of, and the release.
Result<std::vector<std::string>> encode_drag(Position from, Position to, MouseButton button,
                                             const Modes& modes);
/// A move with no button down.
Result<std::string> encode_hover(Position at, const Modes& modes);
Result<std::string> encode_focus(bool focused, const Modes& modes);
/// Notches of the wheel with the pointer `at`; positive is down.
Result<std::string> encode_scroll(int amount, Position at, const Modes& modes);

}  // namespace retake::pty
