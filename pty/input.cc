#include "pty/input.h"

#include <cstdlib>
#include <optional>

#include "base/text.h"
#include "base/utf8.h"
#include "pty/key_table.h"

namespace retake::pty {
namespace {

enum KittyFlag : unsigned {
  kDisambiguate = 1,
  kReportEvents = 2,
  kReportAlternates = 4,
  kReportAllKeys = 8,
  kReportText = 16,
};

constexpr char32_t kEscapeCode = 0x1B;
constexpr char32_t kBackspaceCode = 0x7F;

int modifier_number(const Key& key) { return 1 + key.shift + 2 * key.alt + 4 * key.ctrl; }
bool is_upper_letter(char32_t code) { return code >= 'A' && code <= 'Z'; }
char32_t with_shift(char32_t code) { return code >= 'a' && code <= 'z' ? code - 0x20 : code; }
bool is_editing_code(char32_t code) {
  return code == '\r' || code == '\t' || code == kBackspaceCode;
}
bool has_kitty_codes(const Modes& modes) {
  return (modes.kitty_flags & (kDisambiguate | kReportAllKeys)) != 0;
}

std::string encode_function_key(FunctionKey key, int modifiers, const Modes& modes) {
  const bool kitty = has_kitty_codes(modes);
  // CSI R would read as a cursor report.
  if (kitty && key.final == 'R') key = {key.name, 13, '~'};
  std::string text;
  if (modifiers > 1) {
    text = format("\x1b[{};{}{}", key.number, modifiers, key.final);
  } else if (key.final == '~') {
    text = format("\x1b[{}~", key.number);
  } else {
    const bool single_shift = !kitty && (key.final >= 'P' || modes.application_cursor);
    text = format("\x1b{}{}", single_shift ? 'O' : '[', key.final);
  }
  if ((modes.kitty_flags & kReportEvents) != 0) {
    text += format("\x1b[{};{}:3{}", key.number, modifiers, key.final);
  }
  return text;
}

/// Nothing where the protocol leaves the key as it always was.
std::optional<std::string> encode_for_kitty(char32_t code, Key key, unsigned flags) {
  if (is_upper_letter(code)) {
    code += 0x20;
    key.shift = true;
  }
  const bool is_text = code >= ' ' && code != kBackspaceCode && !key.ctrl && !key.alt;
  const int modifiers = modifier_number(key);
  if ((flags & kReportAllKeys) == 0 && (is_text || (is_editing_code(code) && modifiers == 1))) {
    return std::nullopt;
  }
  const auto typed = static_cast<unsigned>(key.shift ? with_shift(code) : code);
  std::string head = format("\x1b[{}", static_cast<unsigned>(code));
  if ((flags & kReportAlternates) != 0 && typed != code) head += format(":{}", typed);
  std::string text = modifiers > 1 ? format("{};{}", head, modifiers) : head;
  if ((flags & kReportText) != 0 && is_text)
    text += format("{};{}", modifiers > 1 ? "" : ";", typed);
  text += 'u';
  if ((flags & kReportEvents) != 0) text += format("{};{}:3u", head, modifiers);
  return text;
}

/// What Ctrl makes of a character on an X keyboard.
std::optional<char32_t> control_code(char32_t code) {
  if (code >= '@' && code <= '~') return code & 0x1F;
  if (code == ' ' || code == '2') return 0;
  if (code >= '3' && code <= '7') return code - '3' + kEscapeCode;
  if (code == '8' || code == '?') return kBackspaceCode;
  if (code == '/' || code == '-') return 0x1F;
  return std::nullopt;
}

bool needs_modify_other_keys(char32_t code, const Key& key, int level) {
  if (level == 0 || code == kBackspaceCode) return false;
  if (key.ctrl && !control_code(code)) return true;
  if (level == 1) return false;
  return key.ctrl || key.alt || (key.shift && code <= ' ' && code != '\t');
}

std::string encode_character_key(char32_t code, const Key& key, const Modes& modes) {
  if (has_kitty_codes(modes)) {
    if (auto text = encode_for_kitty(code, key, modes.kitty_flags)) return *text;
  }
  if (key.shift) code = with_shift(code);
  if (needs_modify_other_keys(code, key, modes.modify_other_keys)) {
    return format("\x1b[27;{};{}~", modifier_number(key), static_cast<unsigned>(code));
  }
  std::string text = key.alt ? "\x1b" : "";
  if (code == '\t' && key.shift) return text + "\x1b[Z";
  if (code == '\r' && modes.newline) return text + "\r\n";
  if (code == kBackspaceCode) return text + (modes.backspace_is_bs != key.ctrl ? '\b' : '\x7f');
  append_utf8(text, key.ctrl ? control_code(code).value_or(code) : code);
  return text;
}

Result<std::string> encode_button(int button, bool release, Position at, const Modes& modes) {
  using Encoding = Modes::MouseEncoding;
  constexpr int kOffset = 32;
  int x = at.column + 1;
  int y = at.row + 1;
  if (modes.mouse_encoding == Encoding::kPixels) {
    x = at.column * kCellWidth + kCellWidth / 2;
    y = at.row * kCellHeight + kCellHeight / 2;
  }
  if (modes.mouse_encoding == Encoding::kSgr || modes.mouse_encoding == Encoding::kPixels) {
    return format("\x1b[<{};{};{}{}", button, x, y, release ? 'm' : 'M');
  }
  if (release) button = 3;
  if (modes.mouse_encoding == Encoding::kUrxvt) {
    return format("\x1b[{};{};{}M", button + kOffset, x, y);
  }
  std::string text = "\x1b[M";
  for (const int value : {button + kOffset, x + kOffset, y + kOffset}) {
    if (modes.mouse_encoding == Encoding::kUtf8) {
      append_utf8(text, value);
    } else if (value <= 0xFF) {
      text += static_cast<char>(value);
    } else {
      return fail(Status::kFailed,
                  "the target's mouse protocol cannot reach past column or row 222");
    }
  }
  return text;
}

/// Added to a button's code while the pointer moves.
constexpr int kMoving = 32;

Failure fail_without_mouse() {
  return fail(Status::kFailed, "the target has not turned on mouse reporting");
}

}  // namespace

Result<std::string> encode_key(const Key& key, const Modes& modes) {
  for (const FunctionKey& known : kFunctionKeys) {
    if (known.name == key.name) return encode_function_key(known, modifier_number(key), modes);
  }
  for (const CharacterKey& known : kCharacterKeys) {
    if (known.name == key.name) return encode_character_key(known.code, key, modes);
  }
  const Utf8Char character = key.name.empty() ? Utf8Char{} : decode_utf8(key.name);
  if (!character.valid || character.size != key.name.size()) {
    return fail(Status::kFailed, "there is no key called \"{}\"", printable(key.name));
  }
  return encode_character_key(character.code, key, modes);
}

Result<std::string> encode_paste(std::string_view text, const Modes& modes) {
  constexpr std::string_view kEnd = "\x1b[201~";
  const std::string lines = replace_all(replace_all(text, "\r\n", "\r"), "\n", "\r");
  if (!modes.bracketed_paste) return lines;
  std::string pasted = "\x1b[200~";
  for (const char byte : lines) {
    pasted += byte;
    if (pasted.ends_with(kEnd)) pasted.resize(pasted.size() - kEnd.size());
  }
  return pasted.append(kEnd);
}

Result<std::string> encode_click(Position at, const Modes& modes, MouseButton button) {
  if (modes.mouse == Modes::Mouse::kOff) return fail_without_mouse();
  RETAKE_ASSIGN(const std::string press, encode_button(static_cast<int>(button), false, at, modes));
  if (modes.mouse == Modes::Mouse::kPress) return press;
  RETAKE_ASSIGN(const std::string release,
                encode_button(static_cast<int>(button), true, at, modes));
  return press + release;
}

Result<std::vector<std::string>> encode_drag(Position from, Position to, MouseButton button,
                                             const Modes& modes) {
  if (modes.mouse == Modes::Mouse::kOff) return fail_without_mouse();
  const int code = static_cast<int>(button);
  std::vector<std::string> reports;
  RETAKE_ASSIGN(reports.emplace_back(), encode_button(code, false, from, modes));
  const int across = to.column - from.column;
  const int down = to.row - from.row;
  const int moves =
      modes.mouse >= Modes::Mouse::kDrag ? std::max(std::abs(across), std::abs(down)) : 0;
  for (int move = 1; move <= moves; ++move) {
    const Position at{from.column + across * move / moves, from.row + down * move / moves};
    RETAKE_ASSIGN(reports.emplace_back(), encode_button(code + kMoving, false, at, modes));
  }
  if (modes.mouse == Modes::Mouse::kPress) return reports;
  RETAKE_ASSIGN(reports.emplace_back(), encode_button(code, true, to, modes));
  return reports;
}

Result<std::string> encode_hover(Position at, const Modes& modes) {
  constexpr int kNoButton = 3;
  if (modes.mouse == Modes::Mouse::kMotion)
    return encode_button(kNoButton + kMoving, false, at, modes);
  return fail(Status::kFailed,
              "the target has not turned on reports of mouse movement (mode 1003)");
}

Result<std::string> encode_focus(bool focused, const Modes& modes) {
  if (modes.focus_reporting) return focused ? "\x1b[I" : "\x1b[O";
  return fail(Status::kFailed, "the target has not turned on focus reports (mode 1004)");
}

Result<std::string> encode_scroll(int amount, Position at, const Modes& modes) {
  constexpr int kWheelUp = 64;
  constexpr int kWheelDown = 65;
  std::string notch;
  if (modes.mouse != Modes::Mouse::kOff) {
    RETAKE_ASSIGN(notch, encode_button(amount > 0 ? kWheelDown : kWheelUp, false, at, modes));
  } else if (modes.alternate_scroll && modes.alternate_screen) {
    RETAKE_ASSIGN(notch, encode_key({.name = amount > 0 ? "Down" : "Up"}, modes));
  } else {
    return fail_without_mouse();
  }
  std::string text;
  for (int sent = 0; sent < std::abs(amount); ++sent) text += notch;
  return text;
}

}  // namespace retake::pty
