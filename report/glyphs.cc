#include "report/glyphs.h"

#include "base/text.h"
#include "base/utf8.h"
#include "pty/width.h"
#include "report/escaping.h"

namespace retake::report {
namespace {

/// No one shade reads well both on dark and as a background or on light, so there are two.
enum class Shade { kLight, kDeep };

std::uint32_t picture_color(pty::Color color, Shade shade, std::uint32_t otherwise) {
  static constexpr std::uint32_t kLightShades[] = {
      0x0B0D12, 0xF2666F, 0x6CCB7E, 0xE2B85C, 0x5C9BF5, 0xC184E8, 0x48BFCB, 0xC9CFDA,
      0x737C8F, 0xFF8D94, 0x93E5A2, 0xF7D682, 0x85B7FF, 0xDCA9FA, 0x7CDDE6, 0xFFFFFF};
  static constexpr std::uint32_t kDeepShades[] = {
      0x0B0D12, 0xB92D3A, 0x2F9E4F, 0xC99A2E, 0x24479E, 0x8E44B8, 0x2A9FAD, 0xC9CFDA,
      0x5B6478, 0xE0454F, 0x4CBF6A, 0xEBC55A, 0x2F62D9, 0xAE62DB, 0x4CC3D0, 0xFFFFFF};
  if (color.kind == pty::Color::Kind::kDefault) return otherwise;
  if (color.kind == pty::Color::Kind::kRgb) return color.value;
  if (color.value >= std::size(kLightShades)) return pty::palette_color(color.value);
  return shade == Shade::kLight ? kLightShades[color.value] : kDeepShades[color.value];
}

bool is_light_color(std::uint32_t rgb) { return (rgb >> 16) + (rgb >> 8 & 0xFF) * 2 > 3 * 0xA0; }

std::uint32_t dimmed_color(std::uint32_t color, std::uint32_t towards) {
  std::uint32_t mixed = 0;
  for (const int shift : {16, 8, 0}) {
    mixed |= ((color >> shift & 0xFF) * 3 + (towards >> shift & 0xFF) * 2) / 5 << shift;
  }
  return mixed;
}

}  // namespace

std::vector<Glyph> glyphs_of(const Line& line) {
  std::vector<Glyph> glyphs;
  const std::string_view text = line.text;
  auto span = line.styles.begin();
  for (size_t at = 0; at < text.size();) {
    const Utf8Char next = decode_utf8(text.substr(at));
    const int width = next.valid ? pty::character_width(next.code) : 1;
    while (span != line.styles.end() && span->end <= at) ++span;
    if (width == 0 && !glyphs.empty()) {
      std::string_view& base = glyphs.back().text;
      base = {base.data(), base.size() + next.size};
    } else {
      glyphs.push_back({.text = text.substr(at, next.size), .width = width});
      if (span != line.styles.end() && span->begin <= at) glyphs.back().style = span->style;
    }
    at += next.size;
  }
  return glyphs;
}

std::vector<GlyphRun> runs_of(const std::vector<Glyph>& glyphs, Unprintable unprintable) {
  std::vector<GlyphRun> runs;
  int column = 0;
  for (const Glyph& glyph : glyphs) {
    GlyphRun run{std::string(glyph.text), glyph.style,     column, glyph.width,
                 glyph.changed,           glyph.is_ascii()};
    if (!run.ascii) run.text = document_line(glyph.text);
    if (run.text != glyph.text && unprintable == Unprintable::kOneCell) {
      run.text = "\uFFFD";
    } else if (run.text != glyph.text) {
      run.width = pty::text_width(run.text);
      run.style = "on-bright-black";
    }
    column += run.width;
    if (!runs.empty() && runs.back().style == run.style && runs.back().changed == run.changed &&
        runs.back().ascii == run.ascii) {
      runs.back().text += run.text;
      runs.back().width += run.width;
    } else {
      runs.push_back(std::move(run));
    }
  }
  return runs;
}

Paint paint_of(std::string_view style_words) {
  using pty::Style;
  Paint paint{.style = pty::parse_style_words(style_words)};
  const Style& style = paint.style;
  // As in xterm, bold brightens the first eight colours. Programs draw borders with that.
  pty::Color ink = style.foreground;
  if (style.has(Style::kBold) && ink.kind == pty::Color::Kind::kIndexed && ink.value < 8) {
    ink.value += 8;
  }
  paint.background = picture_color(style.background, Shade::kDeep, kPictureBackground);
  const Shade shade = is_light_color(paint.background) ? Shade::kDeep : Shade::kLight;
  paint.foreground = picture_color(ink, shade, kPictureForeground);
  if (style.has(Style::kReverse)) std::swap(paint.foreground, paint.background);
  if (style.has(Style::kFaint)) paint.foreground = dimmed_color(paint.foreground, paint.background);
  if (style.has(Style::kHidden)) paint.foreground = paint.background;
  paint.line_color = picture_color(style.underline_color, shade, paint.foreground);

  std::vector<std::string> lines;
  if (style.underline != Style::Underline::kNone || contains(style_words, "link=")) {
    lines.emplace_back("underline");
  }
  if (style.has(Style::kStrike)) lines.emplace_back("line-through");
  if (style.has(Style::kOverline)) lines.emplace_back("overline");
  paint.decoration = join(lines, " ");
  return paint;
}

}  // namespace retake::report
