#include <algorithm>
#include <map>

#include "base/utf8.h"
#include "report/escaping.h"
#include "report/glyphs.h"
#include "report/show/formats.h"
#include "report/show/scenes.h"

namespace retake::report {
namespace {

// In pixels. The font is 15 high, and the common monospace fonts are 0.6 as wide as that.
constexpr int kSvgCellWidth = 9;
constexpr int kSvgCellHeight = 18;
constexpr int kSvgBaseline = 14;
constexpr int kSvgPadding = 16;
constexpr int kSvgTitleHeight = 34;
constexpr size_t kMostSvgRows = 2000;

using SvgRow = std::vector<GlyphRun>;

std::vector<SvgRow> svg_rows_of(const Panel& panel, int columns) {
  std::vector<SvgRow> rows;
  for (const Line& line : panel.lines) {
    std::vector<Glyph> row;
    int width = 0;
    for (Glyph glyph : glyphs_of(line)) {
      if (panel.screen == nullptr && width + glyph.width > columns && !row.empty()) {
        rows.push_back(runs_of(std::exchange(row, {}), Unprintable::kOneCell));
        width = 0;
      }
      const int copies = glyph.text == "\t" ? 8 - width % 8 : 1;
      if (glyph.text == "\t") glyph.text = " ";
      row.insert(row.end(), copies, glyph);
      width += copies * glyph.width;
    }
    rows.push_back(runs_of(row, Unprintable::kOneCell));
    if (rows.size() > kMostSvgRows) {
      rows.resize(kMostSvgRows);
      rows.push_back({{.text = "[the rest is left out]", .style = "faint", .width = 22}});
      break;
    }
  }
  return rows;
}

std::string svg_cells(int column, int row, int width, std::string_view attributes) {
  return format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" {}/>\n", column * kSvgCellWidth,
                row * kSvgCellHeight, width * kSvgCellWidth, kSvgCellHeight, attributes);
}

std::string svg_text(const GlyphRun& run, int row, const Paint& paint) {
  if (paint.decoration.empty() && run.text.find_first_not_of(' ') == std::string::npos) return "";
  std::string out = format(R"(<text x="{}" y="{}" textLength="{}")", run.column * kSvgCellWidth,
                           row * kSvgCellHeight + kSvgBaseline, run.width * kSvgCellWidth);
  if (paint.foreground != kPictureForeground) out += format(" fill=\"#{:06x}\"", paint.foreground);
  if (paint.style.has(pty::Style::kBold)) out += " font-weight=\"bold\"";
  if (paint.style.has(pty::Style::kItalic)) out += " font-style=\"italic\"";
  if (!paint.decoration.empty()) out += format(" text-decoration=\"{}\"", paint.decoration);
  return out + format(" xml:space=\"preserve\">{}</text>\n", markup_text(run.text));
}

std::string svg_cursor(const Screen& screen) {
  if (screen.cursor_hidden || screen.cursor.column < 0) return "";
  return svg_cells(screen.cursor.column, screen.cursor.row, 1, "opacity=\".4\"");
}

std::string svg_content(const std::vector<SvgRow>& rows, const Screen* screen) {
  std::string backgrounds;
  std::string texts;
  for (int row = 0; row < static_cast<int>(rows.size()); ++row) {
    for (const GlyphRun& run : rows[row]) {
      const Paint paint = paint_of(run.style);
      if (paint.background != kPictureBackground) {
        backgrounds +=
            svg_cells(run.column, row, run.width, format("fill=\"#{:06x}\"", paint.background));
      }
      texts += svg_text(run, row, paint);
    }
  }
  if (screen != nullptr) backgrounds += svg_cursor(*screen);
  return format("<g shape-rendering=\"crispEdges\">\n{}</g>\n{}", backgrounds, texts);
}

std::string svg_window(int width, int height) {
  std::string out = format(
      "<rect x=\".5\" y=\".5\" width=\"{}\" height=\"{}\" rx=\"9\" fill=\"#{:06x}\" "
      "stroke=\"#3a4152\"/>\n",
      width - 1, height - 1, kPictureBackground);
  for (int dot = 0; dot < 3; ++dot) {
    out += format("<circle cx=\"{}\" cy=\"18\" r=\"5\" fill=\"#3a4152\"/>\n", 21 + dot * 17);
  }
  return out;
}

std::string svg_title(std::string_view title, int width) {
  return format(
      "<text x=\"{}\" y=\"22\" font-size=\"12\" text-anchor=\"middle\" "
      "fill=\"#8b94a7\">{}</text>\n",
      width / 2, markup_text(title));
}

std::string svg_document(int width, int height, std::string_view body) {
  return format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\" role=\"img\" fill=\"#{2:06x}\" font-size=\"15\" font-family=\"ui-monospace, Menlo, "
      "'DejaVu Sans Mono', Consolas, monospace\">\n<title>Terminal output</title>\n{3}</svg>\n",
      width, height, kPictureForeground, body);
}

/// The cells that any of the screens uses, but no fewer than make a window.
TerminalSize size_of_all(const std::vector<Screen>& screens) {
  TerminalSize size{1, 4};
  for (const Screen& screen : screens) {
    size.columns = std::max(size.columns, screen.size.columns);
    size.rows = std::max(size.rows, screen.cursor.row + 1);
    for (int row = size.rows; row < std::ssize(screen.lines); ++row) {
      if (!screen.lines[row].text.empty()) size.rows = row + 1;
    }
  }
  return size;
}

/// Most rows are the same in many screens, so each is drawn once and then used.
class SvgRows {
 public:
  std::string uses_for(const Screen& screen) {
    std::string uses;
    for (size_t row = 0; row < screen.lines.size(); ++row) {
      if (screen.lines[row].text.empty()) continue;
      const SvgRow runs = runs_of(glyphs_of(screen.lines[row]), Unprintable::kOneCell);
      const auto [known, is_new] = numbers_.emplace(svg_content({runs}, nullptr), numbers_.size());
      if (is_new) definitions_ += format("<g id=\"r{}\">{}</g>\n", known->second, known->first);
      uses += format("<use href=\"#r{}\" y=\"{}\"/>", known->second, row * kSvgCellHeight);
    }
    return uses + "\n" + svg_cursor(screen);
  }
  const std::string& definitions() const { return definitions_; }

 private:
  std::map<std::string, size_t> numbers_;
  std::string definitions_;
};

}  // namespace

Result<std::string> animated_svg(const Capture& capture) {
  constexpr int kLastHoldMs = 2000;
  const auto [screens, each_ms] = scenes_of(capture);
  if (screens.empty()) {
    return fail(Status::kBadInput, "it has no screens to play{}",
                capture.evidence ? "" : "; get a whole capture with `retake run SCENARIO -o FILE`");
  }
  const TerminalSize size = size_of_all(screens);
  const int width = size.columns * kSvgCellWidth + 2 * kSvgPadding;
  const int height = size.rows * kSvgCellHeight + kSvgTitleHeight + kSvgPadding;
  const int count = static_cast<int>(screens.size());
  const int total_ms = count * each_ms + kLastHoldMs;
  // The scenes lie one under the other, and CSS moves them: an <img> runs no script.
  SvgRows rows;
  std::string strip;
  std::string moves;
  for (int index = 0; index < count; ++index) {
    const std::string& name = screens[index].name;
    const size_t longest = std::max(size.columns - 12, 8);
    const std::string title =
        name.size() > longest ? name.substr(0, character_start(name, longest)) + "…" : name;
    strip +=
        format("<g transform=\"translate(0 {})\">{}<g transform=\"translate({} {})\">{}</g></g>\n",
               index * height, svg_title(title, width), kSvgPadding, kSvgTitleHeight,
               rows.uses_for(screens[index]));
    moves += format("{:.4f}%{{transform:translateY({}px)}}", 100.0 * index * each_ms / total_ms,
                    -index * height);
  }
  const std::string style = format(
      "<style>@keyframes play{{{}}}\n#scenes{{transform:translateY({}px);animation:play {}ms "
      "step-end infinite}}\n@media (prefers-reduced-motion){{#scenes{{animation:none}}}}</style>\n",
      moves, (1 - count) * height, total_ms);
  return svg_document(
      width, height,
      format("{}<defs>\n{}</defs>\n{}<svg width=\"{}\" height=\"{}\"><g "
             "id=\"scenes\">\n{}</g></svg>\n",
             style, rows.definitions(), svg_window(width, height), width, height, strip));
}

std::string panels_svg(const std::vector<Panel>& panels, int columns) {
  std::string body;
  int top = 0;
  int widest = 0;
  for (const Panel& panel : panels) {
    const std::vector<SvgRow> rows = svg_rows_of(panel, columns);
    int cells = panel.screen != nullptr ? panel.screen->size.columns : columns;
    for (const SvgRow& row : rows) {
      if (!row.empty()) cells = std::max(cells, row.back().column + row.back().width);
    }
    const int width = cells * kSvgCellWidth + 2 * kSvgPadding;
    const int height =
        static_cast<int>(rows.size()) * kSvgCellHeight + kSvgTitleHeight + kSvgPadding;
    if (top > 0) top += kSvgPadding;
    body += format(
        "<g transform=\"translate(0 {})\">\n{}<g transform=\"translate({} {})\">\n{}</g>\n</g>\n",
        top, svg_window(width, height) + svg_title(panel.name, width), kSvgPadding, kSvgTitleHeight,
        svg_content(rows, panel.screen));
    top += height;
    widest = std::max(widest, width);
  }
  return svg_document(widest, top, body);
}

}  // namespace retake::report
