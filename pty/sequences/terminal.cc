#include "pty/sequences/terminal.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "schemas/scenario.h"

namespace retake::pty {
namespace {

constexpr int kMaxTerminalSide = 10'000;
constexpr size_t kMaxTitleOrLink = 16384;
/// What DEC's special graphics set has in place of '_' to '~'.
constexpr std::u32string_view kLineDrawing = U" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

TerminalSize usable_size(TerminalSize size) {
  return {std::clamp(size.columns, 1, kMaxTerminalSide),
          std::clamp(size.rows, 1, kMaxTerminalSide)};
}

char32_t in_charset(char charset, char byte) {
  if (charset == '0' && byte >= '_') return kLineDrawing[byte - '_'];
  if (charset == 'A' && byte == '#') return U'£';
  return byte;
}

/// Splits off what stands before the first semicolon.
std::string_view take_osc_field(std::string_view& body) {
  const std::string_view field = body.substr(0, body.find(';'));
  body.remove_prefix(std::min(field.size() + 1, body.size()));
  return field;
}

/// -1 where it is not a number below 1000.
int take_osc_number(std::string_view& body) {
  const std::int64_t number = parse_integer(take_osc_field(body)).value_or(-1);
  return number >= 0 && number < 1000 ? static_cast<int>(number) : -1;
}

}  // namespace

Terminal::Terminal(const TerminalSettings& settings, Recording recording)
    : screens_(usable_size(settings.size)),
      term_(settings.term),
      foreground_(settings.foreground),
      background_(settings.background),
      erased_(settings.mask),
      keeps_drawn_(recording.all_drawn) {
  if (recording.as_version_1) screens_.width_of = version_1_character_width;
}

void Terminal::finish() {
  tokenizer_.flush(*this);
  note_line_end();
}

void Terminal::note_text(std::string_view text) {
  written_.add(text, screens_);
  if (keeps_drawn_) drawn_ += text;
  if (screens_.on_alternate() && screens_.origin() == Origin::kStderr)
    has_stderr_on_alternate_ = true;
  sent_home_ = false;
}

/// Programs skip blanks by moving right. Any other move starts a new piece of text.
void Terminal::note_move(Position from) {
  constexpr int kMostSkipped = 16;
  if (drawn_.empty() || drawn_.back() == '\n') return;
  const int skipped = screens_.cursor().column - from.column;
  if (screens_.cursor().row == from.row && skipped > 0 && skipped <= kMostSkipped) {
    drawn_.append(skipped, ' ');
  } else {
    drawn_ += '\n';
  }
}

void Terminal::note_line_end() {
  std::string text = written_.text(settings_.cursor_visible);
  if (!text.empty()) screens_.set_written(std::move(text));
  written_.drop();
}

void Terminal::write(std::string_view bytes, Origin origin) {
  screens_.set_origin(origin);
  tokenizer_.feed(bytes, *this);
}

void Terminal::resize(TerminalSize size) {
  size = usable_size(size);
  written_.drop();
  const int main_row = screens_.cursor_of(screens_.main()).row;
  screens_.resize(size);
  // The saved cursor follows its row where rows left by the top.
  int& saved_row = settings_.saved[0].position.row;
  saved_row = std::max(saved_row - (main_row - screens_.cursor_of(screens_.main()).row), 0);
  if (vterm_) vterm_->resize(size);
}

void Terminal::on_ascii(std::string_view text) {
  Charsets& charsets = settings_.charsets;
  if (charsets.designated[charsets.shifted] == 'B' && charsets.single_shift == 0) {
    note_text(text);
    screens_.print_ascii(text);
    last_printed_ = text.back();
    return;
  }
  for (const char byte : text) {
    const int set = charsets.single_shift != 0 ? charsets.single_shift : charsets.shifted;
    on_character(in_charset(charsets.designated[set], byte));
  }
}

void Terminal::on_character(char32_t code) {
  settings_.charsets.single_shift = 0;
  std::string bytes;
  append_cell_text(bytes, code, screens_.tables());
  note_text(bytes);
  // A character of no width has no cell to join there.
  if (screens_.cursor().column == 0 && screens_.cells_for(code) == 0) {
    written_.add_hidden("", screens_);
  }
  screens_.print(code);
  last_printed_ = code;
}

void Terminal::begin_command() {
  screens_.count_token();
  last_printed_ = 0;
}

void Terminal::on_control(char control) {
  // CAN, SUB and DEL do not even part a character from its repeat.
  if (control == '\x18' || control == '\x1a' || control == '\x7f') {
    return written_.add_hidden({&control, 1}, screens_);
  }
  begin_command();
  const Position from = screens_.cursor();
  switch (control) {
    case '\r':
      written_.carriage_return();
      screens_.carriage_return();
      break;
    case '\v':
    case '\f': written_.add_hidden({&control, 1}, screens_); [[fallthrough]];
    case '\n':
      note_line_end();
      screens_.index();
      if (modes().newline) screens_.carriage_return();
      break;
    case '\b':
      written_.drop();
      move_back(1);
      break;
    case '\t':
      written_.add_hidden("\t", screens_);
      tab(command_id("I"), 1);
      break;
    case '\a': return requests_.add("bell");
    case '\x0e':
    case '\x0f': settings_.charsets.shifted = control == '\x0e' ? 1 : 0; return;
    default: return written_.add_hidden({&control, 1}, screens_);
  }
  note_move(from);
}

bool Terminal::run_cursor_escape(std::uint32_t command) {
  switch (command) {
    case command_id("D"): screens_.index(); break;
    case command_id("E"):
      screens_.index();
      screens_.carriage_return();
      break;
    case command_id("M"): screens_.reverse_index(); break;
    case command_id("6"): step_sideways(-1); break;
    case command_id("9"): step_sideways(1); break;
    case command_id("8"): restore_cursor(); break;
    case command_id("c"): full_reset(); break;
    case command_id("#8"):
      screens_.margins = screens_.whole();
      screens_.fill_with('E');
      home();
      break;
    default: return false;
  }
  return true;
}

void Terminal::on_escape(std::uint32_t command) {
  begin_command();
  Charsets& charsets = settings_.charsets;
  const char last = static_cast<char>(command);
  if (const std::uint32_t set = (command >> 8) - '('; set < charsets.designated.size()) {
    charsets.designated[set] = last;
    return;
  }
  if (const Position from = screens_.cursor(); run_cursor_escape(command)) {
    written_.drop();
    return note_move(from);
  }
  switch (command) {
    case command_id("H"): return vterm(screens_.whole(), screens_.cursor()).set_tab_stop();
    case command_id("7"): return save_cursor();
    case command_id("Z"): return run_query({.command = command_id("c")});
    case command_id("="):
    case command_id(">"): settings_.modes.application_keypad = last == '='; return;
    case command_id("N"):
    case command_id("O"): charsets.single_shift = last == 'N' ? 2 : 3; return;
    case command_id("n"):
    case command_id("o"): charsets.shifted = last == 'n' ? 2 : 3; return;
    default: return requests_.add_unknown_escape(command);
  }
}

void Terminal::on_csi(const Csi& csi) {
  const char32_t last_printed = last_printed_;
  const Position from = screens_.cursor();
  begin_command();
  if (csi.command == command_id("m")) {
    Style pen = screens_.pen();
    apply_sgr(csi, pen);
    screens_.set_pen(pen);
  } else if (csi.command == command_id("b")) {
    written_.drop();
    if (last_printed != 0) screens_.repeat(last_printed, csi.count());
    note_move(screens_.cursor());
  } else if (run_motion(csi) || run_edit(csi)) {
    // grep erases the rest of the row after each change of colour.
    if (csi.command == command_id("K") && csi[0] == 0 && !written_.after_return()) return;
    if (csi.command == command_id("H") || csi.command == command_id("f")) {
      sent_home_ = screens_.cursor() == Position{};
    }
    written_.drop();
    note_move(from);
  } else if (!run_setting(csi)) {
    run_query(csi);
  }
}

void Terminal::on_string(char kind, std::string_view body, bool ended_by_bell) {
  begin_command();
  if (kind == ']') {
    requests_.add_osc(body);
    if (body.size() <= kMaxTitleOrLink) run_osc(body, ended_by_bell ? "\a" : "\x1b\\");
  } else if (kind == 'P' && body.starts_with("$q")) {
    report_setting(body.substr(2));
  } else if (kind == 'P' && body.starts_with("+q")) {
    report_capabilities(body.substr(2));
  } else {
    requests_.add_unknown_string(kind, body);
  }
}

void Terminal::run_osc(std::string_view body, std::string_view terminator) {
  auto& colors = settings_.colors;
  int code = take_osc_number(body);
  if (code == 0 || code == 2) {
    title_ = body;
  } else if (code == 8) {
    take_osc_field(body);  // Parameters, such as an id that differs from run to run.
    screens_.set_link(body);
  } else if (code == 4) {
    while (!body.empty()) {
      const int index = take_osc_number(body);
      const std::string_view value = take_osc_field(body);
      if (index >= 0 && index < 256) set_or_report_color(index, value, terminator);
    }
  } else if (code >= 10 && code <= 12) {
    for (; code <= 12 && !body.empty(); ++code) {
      set_or_report_color(kDynamicColor + code, take_osc_field(body), terminator);
    }
  } else if (code == 104) {
    if (body.empty()) colors.erase(colors.begin(), colors.lower_bound(kDynamicColor));
    while (!body.empty()) colors.erase(take_osc_number(body));
  } else if (code >= 110 && code <= 112) {
    colors.erase(kDynamicColor + code - 100);
  }
}

}  // namespace retake::pty
