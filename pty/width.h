#pragma once

#include <string_view>

namespace retake::pty {

/// 0, 1 or 2 cells, by a table of retake's own, so that every host agrees.
int character_width(char32_t code);
/// The same by Unicode 15.0, with which the screens of version 1 baselines were drawn.
int version_1_character_width(char32_t code);
/// The cells that a line's text takes. A byte that is not UTF-8 takes one.
int text_width(std::string_view text);

}  // namespace retake::pty
