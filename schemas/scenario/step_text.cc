#include "schemas/scenario/step_text.h"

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

/// A text is shown whole or not at all: the start of a secret would get past those who remove it by
/// its full text.
std::string shown_value(const Json& value) {
  constexpr size_t kLongestShown = 200;
  constexpr size_t kMostShown = 12;
  if (value.text().size() > kLongestShown)
    return format("({})", count_of(value.text().size(), "byte"));
  const size_t count = value.items().size() + value.members().size();
  if (count > kMostShown) return format("({})", count_of(count, "item"));
  std::vector<std::string> parts;
  for (const Json& item : value.items()) parts.push_back(shown_value(item));
  for (const JsonMember& member : value.members()) {
    parts.push_back(format("{}: {}", printable(member.key), shown_value(member.value)));
  }
  if (value.is_object()) return "{" + join(parts, ", ") + "}";
  if (!value.is_array()) return printable(value.text());
  return count == 1 ? parts[0] : "[" + join(parts, ", ") + "]";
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
  const bool is_named =
      step.is<verb::Start>() || (step.is<verb::Snapshot>() && step.value.is_object());
  if (step.sensitive && !step.is<verb::Run>()) return format("{}: {}", step.key, kRedacted);
  return format("{}: {}", step.key, shown_value(is_named ? step.value["name"] : step.value));
}

std::string sensitive_text(const Step& step) {
  if (!step.sensitive) return "";
  return step.input ? step.input->text : step.value.text();
}

std::string literal_in_scenario(std::string_view text) { return replace_all(text, "{{", "{{{{"); }

}  // namespace retake
