#include "cli/record/input_decoder.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "base/utf8.h"
#include "pty/key_table.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario/verbs.h"

namespace retake::cli {
namespace {

constexpr std::string_view kPasteStart = "\x1b[200~";
constexpr std::string_view kPasteEnd = "\x1b[201~";

Key key_of_code(char32_t code) {
  if (code == '\n') code = '\r';
  for (const pty::CharacterKey& known : pty::kCharacterKeys) {
    if (known.code == code) return {std::string(known.name)};
  }
  if (code == 0) return {.name = "Space", .ctrl = true};
  Key key{.ctrl = code < ' '};
  append_utf8(key.name, !key.ctrl ? code : code <= 26 ? code + 'a' - 1 : code + '@');
  return key;
}

Key with_modifiers(Key key, int parameter) {
  const int bits = std::max(parameter - 1, 0);
  key.shift = key.shift || (bits & 1) != 0;
  key.alt = key.alt || (bits & 2) != 0;
  key.ctrl = key.ctrl || (bits & 4) != 0;
  return key;
}

std::optional<Key> function_key_of(int number, char final) {
  // The Linux console, tmux and rxvt have numbers for some keys that xterm sends as letters.
  if (final == '~' && (number == 1 || number == 7)) return Key{"Home"};
  if (final == '~' && (number == 4 || number == 8)) return Key{"End"};
  if (final == '~' && number >= 11 && number <= 14) return Key{format("F{}", number - 10)};
  for (const pty::FunctionKey& known : pty::kFunctionKeys) {
    if (known.final == final && known.number == number) return Key{std::string(known.name)};
  }
  return std::nullopt;
}

/// Keeps presses of a button and turns of the wheel. `x` and `y` count from 1.
void add_mouse_step(int button, int x, int y, std::deque<Step>& steps) {
  if (button >= 0 && button <= 2 && x > 0 && y > 0) {
    Json click = Json::object({{"column", x - 1}, {"row", y - 1}});
    if (button > 0) click.set("button", button == 1 ? "middle" : "right");
    steps.push_back(make_step("click", std::move(click)));
  } else if (button == 64 || button == 65) {
    steps.push_back(make_step("scroll", button == 64 ? -1 : 1));
  }
}

void add_csi_step(std::string_view parameters, char final, std::deque<Step>& steps) {
  const bool mouse = parameters.starts_with('<');
  if (mouse) parameters.remove_prefix(1);
  if (parameters.find_first_not_of("0123456789;") != std::string_view::npos) return;
  std::vector<int> numbers;
  for (const std::string_view part : split(parameters, ';')) {
    numbers.push_back(
        static_cast<int>(std::min<std::int64_t>(parse_integer(part).value_or(1), 1 << 20)));
  }
  numbers.resize(std::max<size_t>(numbers.size(), 3), 1);
  if (mouse) {
    if (final == 'M') add_mouse_step(numbers[0], numbers[1], numbers[2], steps);
    return;
  }
  // CSI R is a cursor report. Codes from U+D800 on are no characters, or keys without one.
  std::optional<Key> key = final == 'R' ? std::nullopt : function_key_of(numbers[0], final);
  const int code = final == 'u' ? numbers[0] : final == '~' && numbers[0] == 27 ? numbers[2] : 0;
  if (code > 0 && code < 0xD800) key = key_of_code(code);
  if (final == 'Z') key = {.name = "Tab", .shift = true};
  if (key) steps.push_back(press_step(with_modifiers(*key, numbers[1])));
}

/// Whether ESC and these bytes start a control string, and are not Escape and typing.
bool starts_reply_string(char kind, char first) {
  const bool digit = std::isdigit(static_cast<unsigned char>(first)) != 0;
  return (kind == ']' && digit) || (kind == 'P' && (digit || first == '>' || first == '!')) ||
         (kind == '_' && first == 'G');
}

std::string only_utf8(std::string_view bytes) {
  std::string text;
  for (Utf8Char next; !bytes.empty(); bytes.remove_prefix(next.size)) {
    next = decode_utf8(bytes);
    if (next.valid) text += bytes.substr(0, next.size);
  }
  return text;
}

}  // namespace

Step press_step(const Key& key) { return make_step("press", Json::array({to_string(key)})); }

void InputDecoder::feed(std::string_view bytes, bool keystroke, std::deque<Step>& steps) {
  if (keystroke && pending_.empty() && !pasting_ && bytes.size() == 2 && bytes[0] == '\x1b') {
    const char byte = bytes[1];
    if ((byte >= 'a' && byte <= 'z') || contains("0123456789.<>\r\x7f", {&byte, 1})) {
      steps.push_back(press_step(key_of_code(byte)));
      Key key = pressed_key(steps.back());
      key.alt = true;
      steps.back() = press_step(key);
      return;
    }
  }
  pending_ += bytes;
  decode(true, steps);
}

void InputDecoder::decide(std::deque<Step>& steps) { decode(false, steps); }

void InputDecoder::decode(bool more_may_come, std::deque<Step>& steps) {
  std::string_view rest = pending_;
  while (!rest.empty()) {
    size_t taken = 0;
    if (pasting_) {
      taken = decode_paste(rest, steps);
    } else if (rest[0] != '\x1b') {
      taken = decode_character(rest, more_may_come, steps);
    } else if ((taken = decode_escape(rest, steps)) == 0 && !more_may_come) {
      taken = decode_character(rest, false, steps);
    }
    if (taken == 0) break;
    after_return_ = rest[taken - 1] == '\r';
    rest.remove_prefix(taken);
  }
  pending_.erase(0, pending_.size() - rest.size());
}

size_t InputDecoder::decode_character(std::string_view rest, bool more_may_come,
                                      std::deque<Step>& steps) {
  const Utf8Char next = decode_utf8(rest);
  if (!next.valid) return more_may_come && rest.size() < 4 ? 0 : 1;
  if (next.code == '\n' && after_return_) return 1;
  if (next.code < ' ' || next.code == 0x7F) {
    steps.push_back(press_step(key_of_code(next.code)));
    return 1;
  }
  if (steps.empty() || !steps.back().is<verb::Type>()) steps.push_back(make_step("type", ""));
  steps.back() =
      make_step("type", steps.back().value.text() + std::string(rest.substr(0, next.size)));
  return next.size;
}

size_t InputDecoder::decode_escape(std::string_view rest, std::deque<Step>& steps) {
  if (rest.size() < 2 || (rest.size() < 3 && contains("[O]P_", rest.substr(1)))) return 0;
  if (rest[1] == '[') return decode_csi(rest, steps);
  if (rest[1] == 'O') {
    if (auto key = function_key_of(1, rest[2]); key && rest[2] != '~') {
      steps.push_back(press_step(*key));
      return 3;
    }
  }
  if (rest.size() > 2 && starts_reply_string(rest[1], rest[2])) {
    const size_t end = std::min(rest.find('\a'), rest.find("\x1b\\"));
    return end == std::string_view::npos ? 0 : end + (rest[end] == '\a' ? 1 : 2);
  }
  return decode_character(rest, false, steps);
}

size_t InputDecoder::decode_csi(std::string_view rest, std::deque<Step>& steps) {
  if (rest.starts_with(kPasteStart)) {
    pasting_ = true;
    return kPasteStart.size();
  }
  if (rest[2] == 'M') {
    if (rest.size() < 6) return 0;
    const auto value = [&](size_t at) { return static_cast<unsigned char>(rest[at]) - 32; };
    add_mouse_step(value(3), value(4), value(5), steps);
    return 6;
  }
  size_t end = 2;
  while (end < rest.size() && rest[end] >= ' ' && rest[end] < '@') ++end;
  if (end == rest.size()) return 0;
  if (rest[end] < '@' || rest[end] > '~') return decode_character(rest, false, steps);
  add_csi_step(rest.substr(2, end - 2), rest[end], steps);
  return end + 1;
}

size_t InputDecoder::decode_paste(std::string_view rest, std::deque<Step>& steps) {
  const size_t end = rest.find(kPasteEnd);
  if (end == std::string_view::npos) return 0;
  const std::string text =
      replace_all(replace_all(only_utf8(rest.substr(0, end)), "\r\n", "\n"), "\r", "\n");
  if (!text.empty()) steps.push_back(make_step("paste", text));
  pasting_ = false;
  return end + kPasteEnd.size();
}

}  // namespace retake::cli
