#include <algorithm>

#include "report/escaping.h"
#include "report/glyphs.h"
#include "report/show/formats.h"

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
  if (screen != nullptr) {
    backgrounds += svg_cells(screen->cursor.column, screen->cursor.row, 1, "opacity=\".4\"");
  }
  return format("<g shape-rendering=\"crispEdges\">\n{}</g>\n{}", backgrounds, texts);
}

std::string svg_window(std::string_view title, int width, int height) {
  std::string out = format(
      "<rect x=\".5\" y=\".5\" width=\"{}\" height=\"{}\" rx=\"9\" fill=\"#{:06x}\" "
      "stroke=\"#3a4152\"/>\n",
      width - 1, height - 1, kPictureBackground);
  for (int dot = 0; dot < 3; ++dot) {
    out += format("<circle cx=\"{}\" cy=\"18\" r=\"5\" fill=\"#3a4152\"/>\n", 21 + dot * 17);
  }
  return out + format(
                   "<text x=\"{}\" y=\"22\" font-size=\"12\" text-anchor=\"middle\" "
                   "fill=\"#8b94a7\">{}</text>\n",
                   width / 2, markup_text(title));
}

}  // namespace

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
        top, svg_window(panel.name, width, height), kSvgPadding, kSvgTitleHeight,
        svg_content(rows, panel.screen));
    top += height;
    widest = std::max(widest, width);
  }
  return format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\" role=\"img\" fill=\"#{2:06x}\" font-size=\"15\" font-family=\"ui-monospace, Menlo, "
      "'DejaVu Sans Mono', Consolas, monospace\">\n<title>Terminal output</title>\n{3}</svg>\n",
      widest, top, kPictureForeground, body);
}

}  // namespace retake::report
