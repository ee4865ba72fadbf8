#pragma once

#include <string_view>

namespace retake::pty {

/// A key that is sent as CSI NUMBER FINAL, or with no modifier as CSI FINAL or SS3 FINAL.
struct FunctionKey {
  std::string_view name;
  int number;
  char final;
};
inline constexpr FunctionKey kFunctionKeys[] = {
    {"Up", 1, 'A'},     {"Down", 1, 'B'},     {"Right", 1, 'C'},  {"Left", 1, 'D'},
    {"Home", 1, 'H'},   {"End", 1, 'F'},      {"Insert", 2, '~'}, {"Delete", 3, '~'},
    {"PageUp", 5, '~'}, {"PageDown", 6, '~'}, {"F1", 1, 'P'},     {"F2", 1, 'Q'},
    {"F3", 1, 'R'},     {"F4", 1, 'S'},       {"F5", 15, '~'},    {"F6", 17, '~'},
    {"F7", 18, '~'},    {"F8", 19, '~'},      {"F9", 20, '~'},    {"F10", 21, '~'},
    {"F11", 23, '~'},   {"F12", 24, '~'}};

/// A key that has a name and sends one character.
struct CharacterKey {
  std::string_view name;
  char32_t code;
};
inline constexpr CharacterKey kCharacterKeys[] = {
    {"Enter", '\r'}, {"Escape", 0x1B}, {"Tab", '\t'}, {"Backspace", 0x7F}, {"Space", ' '}};

}  // namespace retake::pty
