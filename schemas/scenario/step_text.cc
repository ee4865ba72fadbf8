#include "schemas/scenario/step_text.h"

#include "base/os/signals.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/document/checker.h"
#include "schemas/secret_marks.h"

namespace retake {
namespace {

constexpr std::string_view kKeyNames =
    "Enter Escape Tab Backspace Space Up Down Left Right Home End PageUp PageDown Insert Delete "
    "F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12";

constexpr std::pair<std::string_view, std::string_view> kOtherKeyNames[] = {
    {"return", "Enter"},   {"esc", "Escape"},       {"del", "Delete"},      {"ins", "Insert"},
    {"pgup", "PageUp"},    {"pgdn", "PageDown"},    {"arrowup", "Up"},      {"arrowdown", "Down"},
    {"arrowleft", "Left"}, {"arrowright", "Right"}, {"pgdown", "PageDown"}, {" ", "Space"},
    {"\t", "Tab"},         {"\n", "Enter"},         {"\r", "Enter"}};

bool* modifier_named(Key& key, std::string_view word) {
  const std::string name = to_lower(trim(word));
  if (name == "ctrl" || name == "control") return &key.ctrl;
  if (name == "alt" || name == "meta" || name == "option") return &key.alt;
  return name == "shift" ? &key.shift : nullptr;
}

std::string_view key_name_for(std::string_view text) {
  for (const std::string_view name : split(kKeyNames, ' ')) {
    if (equals_ignoring_case(name, text)) return name;
  }
  for (const auto& [other, name] : kOtherKeyNames) {
    if (equals_ignoring_case(other, text)) return name;
  }
  return "";
}

bool is_one_character(std::string_view text) {
  if (text.empty()) return false;
  const Utf8Char first = decode_utf8(text);
  return first.valid && first.size == text.size() && first.code > ' ' && first.code != 0x7F;
}

/// Whole or not at all: the start of a secret would get past those who remove it by its full text.
std::string shown_step_text(const Step& step) {
  constexpr size_t kLongestShown = 200;
  if (step.sensitive) return std::string(kRedacted);
  if (step.text.size() > kLongestShown) return format("({})", count_of(step.text.size(), "byte"));
  return printable(step.text);
}

std::string pressed_keys(const Step& step) {
  constexpr size_t kMostShown = 12;
  if (step.sensitive) return std::string(kRedacted);
  if (step.keys.size() > kMostShown) return format("({})", count_of(step.keys.size(), "key"));
  std::vector<std::string> names;
  for (const Key& key : step.keys) names.push_back(printable(to_string(key)));
  return names.size() == 1 ? names[0] : "[" + join(names, ", ") + "]";
}

}  // namespace

Result<Key> parse_key(std::string_view text) {
  Key key;
  for (size_t at = 0; (at = text.find_first_of("+-")) < text.size() - 1 && !text.empty();) {
    bool* modifier = modifier_named(key, text.substr(0, at));
    if (modifier == nullptr) break;
    *modifier = true;
    text.remove_prefix(at + 1);
  }
  if (!trim(text).empty()) text = trim(text);
  key.name = key_name_for(text);
  if (key.name.empty() && is_one_character(text)) key.name = key.ctrl ? to_lower(text) : text;
  if (!key.name.empty()) return key;
  const std::string advice = suggestion(text, split(kKeyNames, ' '));
  return fail(Status::kBadInput, "unknown key name{}",
              advice.empty() ? "; write one character or a name such as Enter, PageDown, F5 or "
                               "Ctrl+C, and use \"type\" for text"
                             : advice);
}

std::string to_string(const Key& key) {
  const bool capital = key.ctrl && key.name.size() == 1 && key.name[0] >= 'a' && key.name[0] <= 'z';
  return format("{}{}{}{}", key.ctrl ? "Ctrl+" : "", key.alt ? "Alt+" : "",
                key.shift ? "Shift+" : "",
                capital ? std::string(1, static_cast<char>(key.name[0] - 'a' + 'A')) : key.name);
}

std::string describe(const Step& step) {
  const std::string text = shown_step_text(step);
  switch (step.kind) {
    case Step::Kind::kType: return "type: " + text;
    case Step::Kind::kPaste: return "paste: " + text;
    case Step::Kind::kPress: return "press: " + pressed_keys(step);
    case Step::Kind::kClick:
      if (!step.text.empty()) return format("click: {{text: {}}}", text);
      return format("click: {{column: {}, row: {}}}", step.position.column, step.position.row);
    case Step::Kind::kScroll: return format("scroll: {}", step.amount);
    case Step::Kind::kWaitText: return "wait: " + text;
    case Step::Kind::kWaitRegex: return format("wait: {{regex: {}}}", text);
    case Step::Kind::kWaitGone: return format("wait: {{gone: {}}}", text);
    case Step::Kind::kWaitFile: return format("wait: {{file: {}}}", text);
    case Step::Kind::kWaitRequest: return format("wait: {{request: {}}}", text);
    case Step::Kind::kWaitExit: return "wait: {exit: true}";
    case Step::Kind::kWaitMs: return format("wait: {{ms: {}}}", step.amount);
    case Step::Kind::kSnapshot: return "snapshot: " + text;
    case Step::Kind::kCheckpoint: return "checkpoint: " + text;
    case Step::Kind::kResize:
      return format("resize: {{columns: {}, rows: {}}}", step.size.columns, step.size.rows);
    case Step::Kind::kSignal: return "signal: " + signal_name(static_cast<int>(step.amount));
    case Step::Kind::kCloseStdin: return "close_stdin: true";
    case Step::Kind::kAdvance: return format("advance: {}", step.amount);
    case Step::Kind::kRelease: break;
  }
  return "release: " + text;
}

std::string literal_in_scenario(std::string_view text) { return replace_all(text, "{{", "{{{{"); }

}  // namespace retake
