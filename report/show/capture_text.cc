#include <algorithm>

#include "base/text.h"
#include "compare/compare.h"
#include "pty/style.h"
#include "pty/width.h"
#include "report/escaping.h"
#include "report/show/formats.h"

namespace retake::report {
namespace {

std::string line_for_terminal(const Line& line, bool color) {
  const std::string_view text = line.text;
  if (!color) return safe_line(text);
  std::string out;
  size_t at = 0;
  for (const StyleSpan& span : line.styles) {
    if (span.begin < at || span.end > text.size()) continue;
    const std::string sgr = pty::sgr_parameters(pty::parse_style_words(span.style));
    out += format("{}\x1b[{}m{}\x1b[0m", safe_line(text.substr(at, span.begin - at)), sgr,
                  safe_line(text.substr(span.begin, span.end - span.begin)));
    at = span.end;
  }
  return out + safe_line(text.substr(at));
}

std::string rule_of(int width) {
  std::string rule;
  while (width-- > 0) rule += "─";
  return rule;
}

std::string framed_screen(const Screen& screen, bool color) {
  const int columns = screen.size.columns;
  std::string out = format("┌{}┐\n", rule_of(columns));
  for (const Line& line : screen.lines) {
    const int padding = std::max(columns - pty::text_width(safe_line(line.text)), 0);
    out += format("│{}{}│\n", line_for_terminal(line, color), std::string(padding, ' '));
  }
  return out + format("└{}┘\n", rule_of(columns));
}

}  // namespace

std::string panel_text(const Panel& panel, bool color) {
  std::string out;
  for (const Line& line : panel.lines) out += line_for_terminal(line, color) + "\n";
  return out;
}

std::string capture_text(const Capture& capture, bool color) {
  std::string out;
  const auto heading = [&](const std::string& title) {
    out += format("{}{}\n", out.empty() ? "" : "\n", styled("== " + safe_line(title), "1", color));
  };
  std::vector<Panel> panels = step_panels_of(capture);
  for (Panel& panel : panels_of(capture)) panels.push_back(std::move(panel));
  for (const Panel& panel : panels) {
    if (const Screen* screen = panel.screen) {
      heading(format("screen {} ({}x{}, cursor {}{})", panel.name, screen->size.columns,
                     screen->size.rows, screen->cursor_hidden ? "" : "at ",
                     compare::cursor_text(*screen)));
      out += framed_screen(*screen, color);
    } else {
      heading(panel.name);
      out += panel_text(panel, color);
    }
  }
  if (const auto changes = file_changes_of(capture); !changes.empty()) {
    heading("files");
    for (const FileChange& change : changes) out += safe_line(change.summary) + "\n";
  }
  for (const Section& section : sections_of(capture)) {
    heading(to_lower(section.title));
    for (const std::string& line : section.lines) out += safe_line(line) + "\n";
  }
  heading(exit_phrase(capture.exit));
  return out;
}

}  // namespace retake::report
