#include "capture/normalize_terminal.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/utf8.h"
#include "capture/screen_shots.h"
#include "pty/width.h"
#include "schemas/joined_lines.h"

namespace retake::capture {
namespace {

bool is_control_byte(char byte) { return static_cast<unsigned char>(byte) < ' ' || byte == 0x7F; }

bool hides_something(std::string_view line) {
  if (line.empty()) return false;
  const Utf8Char first = decode_utf8(line);
  return line.back() == ' ' || (first.valid && pty::character_width(first.code) == 0) ||
         std::any_of(line.begin(), line.end(), is_control_byte);
}

/// They are normalized in their places in the transcript, since a secret can span lines.
std::vector<std::string> normalize_written(ObservedOutput& output,
                                           const normalize::Normalizer& normalizer,
                                           normalize::Completeness ending) {
  if (output.written.empty()) return {};
  std::string text;
  auto written = output.written.begin();
  size_t number = 0;
  for_each_line(output.transcript.text, [&](std::string_view shown) {
    if (written != output.written.end() && written->line == number) {
      text += written++->text;
    } else {
      text += shown.substr(0, shown.find_last_not_of(' ') + 1);
    }
    text += '\n';
    ++number;
  });
  output.written = {};
  text = normalizer.text(text, ending);
  std::vector<std::string> lines;
  for_each_line(text, [&](std::string_view line) {
    if (!hides_something(line)) return;
    // A secret with a NUL after each letter, as in UTF-16, is one only to the eye.
    std::string shown(line);
    std::erase_if(shown, [](char byte) { return byte != '\t' && is_control_byte(byte); });
    const bool shows_secret = shown.size() < line.size() && normalizer.holds_secret(shown);
    lines.push_back(shows_secret ? normalizer.text(shown) : std::string(line));
  });
  return lines;
}

/// In their places too. What only blanks part is one stretch, as a blank may have been skipped.
std::vector<std::string> normalize_stderr(ObservedOutput& output,
                                          const normalize::Normalizer& normalizer,
                                          normalize::Completeness ending) {
  std::vector<std::string> stretches;
  if (!output.from_stderr.empty()) {
    const Line marked = normalizer.joined_lines(
        {output.transcript.text, std::exchange(output.from_stderr, {})}, ending);
    const std::string_view text = marked.text;
    for (auto span = marked.styles.begin(); span != marked.styles.end();) {
      const size_t begin = span->begin;
      size_t end = span->end;
      while (++span != marked.styles.end() && text.find_first_not_of(' ', end) >= span->begin)
        end = span->end;
      for_each_line(text.substr(begin, end - begin), [&](std::string_view line) {
        if (!trim(line).empty()) stretches.emplace_back(trim(line));
      });
    }
  }
  if (output.has_stderr_on_alternate_screen)
    stretches.emplace_back("(text on the alternate screen)");
  return stretches;
}

std::vector<Screen> normalize_step_screens(std::vector<ScreenShot> shots,
                                           const normalize::Normalizer& normalizer) {
  std::vector<Screen> screens;
  for (ScreenShot& shot : shots) {
    const bool cursor_hidden = shot.raw.screen.cursor_hidden;
    Screen screen = normalize_shot(std::move(shot), normalizer, normalize::Completeness::kWhole);
    screen.name = normalizer.secrets_only(screen.name);
    screen.cursor_hidden = cursor_hidden;
    if (cursor_hidden) screen.cursor = {};
    // Whether a masked clock had moved on must not decide whether a screen is kept.
    const Screen* const last = screens.empty() ? nullptr : &screens.back();
    if (last == nullptr || last->lines != screen.lines || last->cursor != screen.cursor ||
        last->size != screen.size || last->cursor_hidden != cursor_hidden) {
      screens.push_back(std::move(screen));
    }
  }
  return screens;
}

/// A redrawn line that differs only in what is normalized, such as a time, is the same line again.
std::vector<Line> normalize_erased(const std::vector<Line>& raw, const TerminalCapture& rest,
                                   const normalize::Normalizer& normalizer) {
  std::set<std::string_view> unchanged;
  for (const Line& line : raw) unchanged.insert(line.text);
  std::vector<Line> lines = normalizer.lines(raw);
  std::set<std::string> changed;
  for (const Line& line : lines) {
    if (!unchanged.contains(line.text)) changed.insert(line.text);
  }
  if (changed.empty()) return lines;
  for (const Line& lines_of_item : rest.transcript) {
    for_each_line(lines_of_item.text,
                  [&](std::string_view line) { changed.erase(std::string(line)); });
  }
  for (const std::vector<Screen>* screens : {&rest.screens, &rest.steps}) {
    for (const Screen& screen : *screens) {
      for (const Line& line : screen.lines) changed.erase(line.text);
    }
  }
  std::erase_if(lines, [&](const Line& line) {
    return !unchanged.contains(line.text) && changed.erase(line.text) == 0;
  });
  return lines;
}

}  // namespace

std::optional<TerminalCapture> normalize_terminal(ObservedOutput& output,
                                                  const normalize::Normalizer& normalizer) {
  if (!output.on_terminal && output.screens.empty()) return std::nullopt;
  const auto ending =
      output.is_cut() ? normalize::Completeness::kCut : normalize::Completeness::kWhole;
  TerminalCapture terminal;
  terminal.written = normalize_written(output, normalizer, ending);
  terminal.from_stderr = normalize_stderr(output, normalizer, ending);
  if (output.on_terminal)
    terminal.transcript.push_back(normalizer.joined_lines(std::move(output.transcript), ending));
  for (ScreenShot& shot : output.screens) {
    terminal.screens.push_back(normalize_shot(std::move(shot), normalizer, ending));
  }
  for (const std::string& change : output.state) terminal.state.push_back(normalizer.text(change));
  terminal.steps = normalize_step_screens(std::move(output.step_screens), normalizer);
  if (!output.erased.empty())
    terminal.erased = normalize_erased(output.erased, terminal, normalizer);
  for (const std::string& request : output.requests) {
    terminal.requests.push_back(normalizer.text(request));
  }
  return terminal;
}

}  // namespace retake::capture
