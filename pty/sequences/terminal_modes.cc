#include <algorithm>

#include "base/format.h"
#include "pty/sequences/terminal.h"

namespace retake::pty {
namespace {

constexpr size_t kKittyStackDepth = 16;
constexpr unsigned kAllKittyFlags = 0x1F;

bool is_mouse_mode(int mode) { return mode == 9 || mode == 1000 || mode == 1002 || mode == 1003; }
bool is_mouse_encoding(int mode) {
  return mode == 1005 || mode == 1006 || mode == 1015 || mode == 1016;
}
bool is_screen_mode(int mode) { return mode == 47 || mode == 1047 || mode == 1049; }

}  // namespace

bool Terminal::run_setting(const Csi& csi) {
  const bool on = static_cast<char>(csi.command) == 'h';
  const auto for_each_mode = [&](auto action) {
    for (int index = 0; index < csi.size; ++index) action(csi[index]);
    return true;
  };
  switch (csi.command) {
    case command_id("h"):
    case command_id("l"):
      return for_each_mode([&](int mode) {
        if (bool* const flag = ansi_flag(mode)) *flag = on;
      });
    case command_id("?h"):
    case command_id("?l"): return for_each_mode([&](int mode) { set_private_mode(mode, on); });
    case command_id("?s"):  // XTSAVE
      return for_each_mode([&](int mode) {
        if (const auto value = private_mode(mode)) settings_.saved_modes[mode] = *value;
      });
    case command_id("?r"):  // XTRESTORE
      return for_each_mode([&](int mode) {
        const auto saved = settings_.saved_modes.find(mode);
        if (saved != settings_.saved_modes.end()) set_private_mode(mode, saved->second);
      });
    case command_id(">m"):  // XTMODKEYS
    case command_id(">n"):
      if (csi[0] == 4 || csi.size == 0) settings_.modes.modify_other_keys = std::min(csi[1], 2);
      return true;
    case command_id(">u"):
    case command_id("<u"):
    case command_id("=u"): change_kitty_flags(csi); return true;
    case command_id(" q"):  // DECSCUSR
      if (csi[0] <= 6) settings_.cursor_shape = csi[0];
      if (csi[0] == 3 || csi[0] == 4) requests_.add_mode("underline cursor");
      if (csi[0] == 5 || csi[0] == 6) requests_.add_mode("bar cursor");
      return true;
    case command_id("\"q"): {  // DECSCA
      Style pen = screens_.pen();
      pen.set(Style::kProtected, csi[0] == 1);
      screens_.set_pen(pen);
      return true;
    }
    case command_id("!p"): soft_reset(); return true;
    default: return false;
  }
}

bool* Terminal::ansi_flag(int mode) {
  return mode == 4 ? &screens_.insert : mode == 20 ? &settings_.modes.newline : nullptr;
}

bool* Terminal::private_flag(int mode) {
  Modes& modes = settings_.modes;
  const std::pair<int, bool*> flags[] = {{1, &modes.application_cursor},
                                         {5, &settings_.reverse_video},
                                         {6, &settings_.origin},
                                         {7, &screens_.autowrap},
                                         {12, &settings_.cursor_blinks},
                                         {25, &settings_.cursor_visible},
                                         {40, &settings_.allow_column_switch},
                                         {45, &settings_.reverse_wrap},
                                         {66, &modes.application_keypad},
                                         {67, &modes.backspace_is_bs},
                                         {69, &settings_.side_margins},
                                         {1004, &modes.focus_reporting},
                                         {1007, &modes.alternate_scroll},
                                         {1045, &settings_.reverse_wrap},
                                         {2004, &modes.bracketed_paste},
                                         {2026, &settings_.synchronized}};
  for (const auto& [number, flag] : flags) {
    if (number == mode) return flag;
  }
  return nullptr;
}

std::optional<bool> Terminal::private_mode(int mode) {
  if (const bool* flag = private_flag(mode)) return *flag;
  if (is_screen_mode(mode)) return screens_.on_alternate();
  if (is_mouse_mode(mode)) return static_cast<int>(modes().mouse) == mode;
  if (is_mouse_encoding(mode)) return static_cast<int>(modes().mouse_encoding) == mode;
  return std::nullopt;
}

/// Modes that only serve the drawing, or choose how keys are spelled, are no requests.
void Terminal::note_mode(int mode) {
  if (is_screen_mode(mode)) requests_.add_mode("alternate screen");
  if (is_mouse_mode(mode)) requests_.add_mode(mode == 1003 ? "mouse motion" : "mouse reporting");
  if (mode == 5) requests_.add_mode("reverse video");
  if (mode == 1004) requests_.add_mode("focus reporting");
  if (mode == 1007) requests_.add_mode("alternate scroll");
  if (mode == 2004) requests_.add_mode("bracketed paste");
  if (mode != 1048 && !private_mode(mode)) requests_.add_mode(format("mode {}", mode));
}

void Terminal::set_private_mode(int mode, bool on) {
  Modes& modes = settings_.modes;
  if (on) note_mode(mode);
  if (bool* const flag = private_flag(mode)) *flag = on;
  if (is_screen_mode(mode)) switch_screen(mode, on);
  if (is_mouse_mode(mode)) modes.mouse = static_cast<Modes::Mouse>(on ? mode : 0);
  if (is_mouse_encoding(mode) && (on || static_cast<int>(modes.mouse_encoding) == mode)) {
    modes.mouse_encoding = static_cast<Modes::MouseEncoding>(on ? mode : 0);
  }
  if (mode == 6) home();
  if (mode == 69 && !on) {
    screens_.margins.left = 0;
    screens_.margins.right = screens_.size().columns;
  }
  if (mode == 1048 && on) save_cursor();
  if (mode == 1048 && !on) restore_cursor();
  // The width is the scenario's to choose, so only the side effects of DECCOLM remain.
  if (mode == 3 && settings_.allow_column_switch) {
    screens_.margins = screens_.whole();
    erased_.keep_screen(screens_, screens_.page());
    screens_.erase(screens_.whole());
    home();
  }
}

void Terminal::switch_screen(int mode, bool alternate) {
  written_.drop();
  note_move(screens_.cursor());
  if (alternate) {
    if (mode == 1049) save_cursor();
    erased_.keep_screen(screens_, screens_.alternate());
    screens_.enter_alternate();
    if (mode == 1049) screens_.erase(screens_.whole());
  } else {
    screens_.leave_alternate(mode == 1047);
    if (mode == 1049) restore_cursor();
  }
  update_screen_modes();
}

void Terminal::update_screen_modes() {
  const std::vector<unsigned>& stack = settings_.kitty_stacks[screens_.on_alternate()];
  settings_.modes.kitty_flags = stack.empty() ? 0 : stack.back();
  settings_.modes.alternate_screen = screens_.on_alternate();
}

void Terminal::change_kitty_flags(const Csi& csi) {
  std::vector<unsigned>& stack = settings_.kitty_stacks[screens_.on_alternate()];
  const unsigned flags = csi[0] & kAllKittyFlags;
  if (csi.command == command_id(">u")) {
    if (stack.size() == kKittyStackDepth) stack.erase(stack.begin());
    stack.push_back(flags);
  } else if (csi.command == command_id("<u")) {
    stack.resize(stack.size() - std::min<size_t>(csi.count(), stack.size()));
  } else {
    if (stack.empty()) stack.push_back(0);
    unsigned& top = stack.back();
    top = csi[1] == 2 ? top | flags : csi[1] == 3 ? top & ~flags : flags;
  }
  update_screen_modes();
}

void Terminal::soft_reset() {
  screens_.margins = screens_.whole();
  screens_.autowrap = true;
  screens_.insert = false;
  screens_.set_pen({});
  settings_.charsets = {};
  settings_.origin = settings_.side_margins = settings_.reverse_wrap = false;
  settings_.cursor_visible = true;
  settings_.cursor_shape = 0;
  settings_.modes.application_cursor = settings_.modes.application_keypad = false;
  settings_.saved[screens_.on_alternate()] = {};
}

void Terminal::full_reset() {
  screens_.leave_alternate(true);
  soft_reset();
  settings_ = {};
  vterm_.reset();
  erased_.keep_scrollback(screens_);
  erased_.keep_screen(screens_, screens_.main());
  screens_.erase(screens_.whole());
  screens_.erase_history();
  home();
}

std::vector<std::string> Terminal::state() const {
  const Modes& modes = settings_.modes;
  const Charsets& charsets = settings_.charsets;
  const std::pair<bool, const char*> changes[] = {
      {screens_.on_alternate(), "alternate screen"},
      {!settings_.cursor_visible, "cursor hidden"},
      // terminfo's way back to the usual cursor is the steady block.
      {settings_.cursor_shape == 3 || settings_.cursor_shape == 4, "underline cursor"},
      {settings_.cursor_shape >= 5, "bar cursor"},
      {modes.mouse != Modes::Mouse::kOff, "mouse reporting"},
      {modes.focus_reporting, "focus reporting"},
      {modes.bracketed_paste, "bracketed paste"},
      {modes.application_cursor, "application cursor keys"},
      {modes.application_keypad, "application keypad"},
      {modes.modify_other_keys != 0, "modifyOtherKeys"},
      {modes.kitty_flags != 0, "kitty keyboard"},
      {modes.newline, "newline mode"},
      {screens_.margins != screens_.whole(), "scroll region"},
      {settings_.origin, "origin mode"},
      {!screens_.autowrap, "autowrap off"},
      {screens_.insert, "insert mode"},
      {charsets.designated[charsets.shifted] == '0', "line drawing"},
      {settings_.reverse_video, "reverse video"},
      {settings_.synchronized, "synchronized update"},
      {!settings_.colors.empty(), "colors changed"},
      {screens_.pen().link != 0, "open link"}};
  std::vector<std::string> found;
  for (const auto& [changed, name] : changes) {
    if (changed) found.emplace_back(name);
  }
  if (const std::string words = style_words(screens_.pen()); !words.empty()) {
    found.push_back("style: " + words);
  }
  if (!title_.empty()) found.push_back("title: " + title_);
  return found;
}

}  // namespace retake::pty
