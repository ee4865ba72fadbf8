#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "pty/sequences/terminal.h"

namespace retake::pty {
namespace {

/// For a target that asks and never reads.
constexpr size_t kMaxPendingReplies = size_t{1} << 20;
constexpr size_t kMaxSavedTitles = 16;

/// Takes "rgb:r/g/b" with one to four digits each, and "#rrggbb".
std::optional<std::uint32_t> parse_x_color(std::string_view text) {
  std::vector<std::string_view> parts;
  if (text.starts_with("rgb:")) parts = split(text.substr(4), '/');
  if (text.starts_with('#') && text.size() == 7) {
    parts = {text.substr(1, 2), text.substr(3, 2), text.substr(5, 2)};
  }
  if (parts.size() != 3) return std::nullopt;
  std::uint32_t rgb = 0;
  for (const std::string_view part : parts) {
    const auto value = parse_integer(part, 16);
    if (!value || *value < 0 || part.size() > 4) return std::nullopt;
    rgb = rgb << 8 | static_cast<std::uint32_t>(*value * 255 / ((1 << 4 * part.size()) - 1));
  }
  return rgb;
}

bool is_dark_color(std::uint32_t rgb) {
  return (rgb >> 16) * 299 + (rgb >> 8 & 0xFF) * 587 + (rgb & 0xFF) * 114 < 128'000;
}

/// In the terms of DECRPM.
int mode_status(std::optional<bool> value) { return !value ? 0 : *value ? 1 : 2; }

}  // namespace

std::string Terminal::take_replies() { return std::exchange(replies_, {}); }

void Terminal::reply(std::string_view text) {
  if (replies_.size() < kMaxPendingReplies) replies_ += text;
}

// No answer names a version, which would put that version into baselines.
void Terminal::run_query(const Csi& csi) {
  switch (csi.command) {
    case command_id("c"):  // A VT220 with colour.
      return reply(csi[0] == 0 ? "\x1b[?62;22c" : "");
    case command_id(">c"):  // As libvterm answers; vim knows it to have an SGR mouse.
      return reply(csi.size <= 1 && csi[0] == 0 ? "\x1b[>0;100;0c" : "");
    case command_id("=c"): return reply("\x1bP!|00000000\x1b\\");
    case command_id(">q"): return reply("\x1bP>|retake\x1b\\");
    case command_id("n"):
    case command_id("?n"): return report_status(csi);
    case command_id("$p"): {
      const bool* const flag = ansi_flag(csi[0]);
      return reply(format("\x1b[{};{}$y", csi[0], flag == nullptr ? 0 : mode_status(*flag)));
    }
    case command_id("?$p"):
      return reply(format("\x1b[?{};{}$y", csi[0], mode_status(private_mode(csi[0]))));
    case command_id("?u"):
      return reply(csi.size == 0 ? format("\x1b[?{}u", modes().kitty_flags) : "");
    case command_id("?m"):
      return reply(csi[0] == 4 ? format("\x1b[>4;{}m", modes().modify_other_keys) : "");
    case command_id("t"): return run_window_operation(csi);
    default: return requests_.add_unknown(csi);
  }
}

void Terminal::report_status(const Csi& csi) {
  const int row = screens_.cursor().row - origin_frame().top + 1;
  const int column = screens_.cursor().column - origin_frame().left + 1;
  if (csi.command == command_id("n")) {
    if (csi[0] == 5) reply("\x1b[0n");
    if (csi[0] == 6) reply(format("\x1b[{};{}R", row, column));
  } else {
    if (csi[0] == 6) reply(format("\x1b[?{};{}R", row, column));
    if (csi[0] == 996)
      reply(format("\x1b[?997;{}n", is_dark_color(color(kDynamicColor + 11)) ? 1 : 2));
  }
}

void Terminal::run_window_operation(const Csi& csi) {
  const auto [columns, rows] = screens_.size();
  const int operation = csi[0];
  const bool only_icon_name = csi[1] == 1;
  // These move, resize or raise the window, or have its title typed.
  if (operation <= 10 || operation == 20 || operation == 21 || operation >= 24) {
    requests_.add_unknown(csi);
  }
  if (operation == 11) reply("\x1b[1t");
  if (operation == 13) reply("\x1b[3;0;0t");
  if (operation == 14 || operation == 15) {
    reply(format("\x1b[{};{};{}t", operation - 10, rows * kCellHeight, columns * kCellWidth));
  }
  if (operation == 16) reply(format("\x1b[6;{};{}t", kCellHeight, kCellWidth));
  if (operation == 18 || operation == 19) {
    reply(format("\x1b[{};{};{}t", operation - 10, rows, columns));
  }
  if (operation == 22 && !only_icon_name) {
    if (saved_titles_.size() == kMaxSavedTitles) saved_titles_.erase(saved_titles_.begin());
    saved_titles_.push_back(title_);
  }
  if (operation == 23 && !only_icon_name && !saved_titles_.empty()) {
    title_ = std::move(saved_titles_.back());
    saved_titles_.pop_back();
  }
}

/// DECRQSS
void Terminal::report_setting(std::string_view name) {
  const Rect margins = screens_.margins;
  std::string value;
  if (name == "m") value = sgr_parameters(screens_.pen());
  if (name == "r") value = format("{};{}", margins.top + 1, margins.bottom);
  if (name == "s") value = format("{};{}", margins.left + 1, margins.right);
  if (name == " q") value = format("{}", settings_.cursor_shape == 0 ? 2 : settings_.cursor_shape);
  if (name == "\"q") value = screens_.pen().has(Style::kProtected) ? "1" : "0";
  if (name == "\"p") value = "62;1";
  reply(value.empty() ? "\x1bP0$r\x1b\\" : format("\x1bP1$r{}{}\x1b\\", value, name));
}

/// XTGETTCAP
void Terminal::report_capabilities(std::string_view names) {
  const std::pair<std::string_view, std::string_view> known[] = {
      {"TN", term_},     {"name", term_}, {"Co", "256"},
      {"colors", "256"}, {"RGB", "8"},    {"Smulx", "\x1b[4:%p1%dm"}};
  for (const std::string_view name : split(names, ';')) {
    // Only hex digits are sent back, so that a target cannot have the terminal type for it.
    const bool is_hex = name.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    std::string answer = format("0+r{}", is_hex ? name : "");
    for (const auto& [capability, value] : known) {
      if (equals_ignoring_case(name, to_hex(capability))) {
        answer = format("1+r{}={}", name, to_hex(value));
      }
    }
    reply(format("\x1bP{}\x1b\\", answer));
  }
}

std::uint32_t Terminal::color(int key) const {
  if (const auto set = settings_.colors.find(key); set != settings_.colors.end())
    return set->second;
  if (key < kDynamicColor) return palette_color(key);
  return key == kDynamicColor + 11 ? background_ : foreground_;
}

void Terminal::set_or_report_color(int key, std::string_view value, std::string_view terminator) {
  if (value != "?") {
    if (const auto rgb = parse_x_color(value)) settings_.colors[key] = *rgb;
    return;
  }
  const std::uint32_t rgb = color(key);
  const std::string name =
      key < kDynamicColor ? format("4;{}", key) : format("{}", key - kDynamicColor);
  reply(format("\x1b]{};rgb:{:04x}/{:04x}/{:04x}{}", name, (rgb >> 16) * 0x101,
               (rgb >> 8 & 0xFF) * 0x101, (rgb & 0xFF) * 0x101, terminator));
}

}  // namespace retake::pty
