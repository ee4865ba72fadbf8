#include "report/html/line_data.h"

#include <algorithm>

#include "base/text.h"

namespace retake::report {
namespace {

constexpr size_t kMostGlyphsInRow = 4000;
constexpr size_t kGlyphsBeforeChange = 200;
constexpr size_t kMostDiffRows = 1000;
constexpr Glyph kBlankGlyph{.text = " "};
constexpr Glyph kOmissionGlyph{.text = "…", .style = "reverse faint"};

std::string css_of_style(std::string_view words) {
  static constexpr const char* kLineStyles[] = {"dotted", "solid",  "double",
                                                "wavy",   "dotted", "dashed"};
  const Paint paint = paint_of(words);
  std::string css;
  if (paint.foreground != kPictureForeground) css += format("color:#{:06x};", paint.foreground);
  if (paint.background != kPictureBackground) {
    css += format("background-color:#{:06x};", paint.background);
  }
  if (paint.style.has(pty::Style::kBold)) css += "font-weight:700;";
  if (paint.style.has(pty::Style::kItalic)) css += "font-style:italic;";
  if (!paint.decoration.empty()) {
    const bool only_struck = !paint.decoration.starts_with("underline");
    css += format("text-decoration:{} {} #{:06x};", paint.decoration,
                  only_struck ? "solid" : kLineStyles[static_cast<int>(paint.style.underline)],
                  paint.line_color);
  }
  return css;
}

bool same_glyph(const Glyph& a, const Glyph& b) { return a.text == b.text && a.style == b.style; }

int width_of_glyphs(const std::vector<Glyph>& glyphs) {
  int width = 0;
  for (const Glyph& glyph : glyphs) width += glyph.width;
  return width;
}

/// Cell by cell, as screens are compared by eye. It pads `row` to the width of `other`.
void mark_changed_cells(std::vector<Glyph>& row, const std::vector<Glyph>& other,
                        bool compare_styles) {
  row.insert(row.end(), std::max(width_of_glyphs(other) - width_of_glyphs(row), 0), kBlankGlyph);
  auto facing = other.begin();
  int column = 0;
  int facing_column = 0;
  for (Glyph& glyph : row) {
    while (facing != other.end() && facing_column < column) facing_column += (facing++)->width;
    const Glyph& seen = facing != other.end() ? *facing : kBlankGlyph;
    // The style of a blank between words follows theirs, and would mark a cell that looks the same.
    const bool styles_differ =
        glyph.text == " " ? paint_of(glyph.style).background != paint_of(seen.style).background
                          : glyph.style != seen.style;
    glyph.changed =
        facing_column > column || glyph.text != seen.text || (compare_styles && styles_differ);
    column += glyph.width;
  }
}

/// All but what the two lines start and end with.
void mark_changed_middle(std::vector<Glyph>& a, std::vector<Glyph>& b) {
  const auto [a_from, b_from] = std::mismatch(a.begin(), a.end(), b.begin(), b.end(), same_glyph);
  const auto [a_to, b_to] =
      std::mismatch(a.rbegin(), std::make_reverse_iterator(a_from), b.rbegin(),
                    std::make_reverse_iterator(b_from), same_glyph);
  const auto mark = [](Glyph& glyph) { glyph.changed = true; };
  std::for_each(a_from, a_to.base(), mark);
  std::for_each(b_from, b_to.base(), mark);
}

/// Keeps the part of a very long line that has its first change.
void shorten_glyphs(std::vector<Glyph>& glyphs) {
  if (glyphs.size() <= kMostGlyphsInRow) return;
  const auto change =
      std::find_if(glyphs.begin(), glyphs.end(), [](const Glyph& g) { return g.changed; });
  if (change != glyphs.end() &&
      static_cast<size_t>(change - glyphs.begin()) > kGlyphsBeforeChange) {
    *glyphs.erase(glyphs.begin(), change - kGlyphsBeforeChange) = kOmissionGlyph;
  }
  if (glyphs.size() <= kMostGlyphsInRow) return;
  glyphs.resize(kMostGlyphsInRow);
  glyphs.back() = kOmissionGlyph;
}

}  // namespace

size_t LineData::number_of(std::string_view style) {
  if (const auto found = numbers_.find(style); found != numbers_.end()) return found->second;
  css_.push(css_of_style(style));
  return numbers_.emplace(style, numbers_.size()).first->second;
}

Json LineData::runs(const std::vector<Glyph>& glyphs, Unprintable unprintable) {
  Json pieces = Json::array();
  for (GlyphRun& run : runs_of(glyphs, unprintable)) {
    if (run.ascii && run.style.empty() && !run.changed) {
      pieces.push(std::move(run.text));
    } else {
      pieces.push(Json::array({std::move(run.text), number_of(run.style), run.ascii ? 0 : run.width,
                               static_cast<int>(run.changed)}));
    }
  }
  return pieces;
}

Json LineData::line(const Line& line, Unprintable unprintable) {
  std::vector<Glyph> glyphs = glyphs_of(line);
  shorten_glyphs(glyphs);
  return runs(glyphs, unprintable);
}

Json LineData::screen(const Screen& screen, const Screen* other, bool compare_styles) {
  Json lines = Json::array();
  const Line empty;
  for (size_t row = 0; row < screen.lines.size(); ++row) {
    std::vector<Glyph> glyphs = glyphs_of(screen.lines[row]);
    if (other != nullptr) {
      const Line& facing = row < other->lines.size() ? other->lines[row] : empty;
      if (facing != screen.lines[row])
        mark_changed_cells(glyphs, glyphs_of(facing), compare_styles);
    }
    lines.push(runs(glyphs, Unprintable::kOneCell));
  }
  Json data = Json::object({{"columns", screen.size.columns},
                            {"rows", screen.size.rows},
                            {"cursor", Json::array({screen.cursor.column, screen.cursor.row})}});
  data.set("lines", std::move(lines));
  return data;
}

Json LineData::paired_row(const Line* removed, size_t removed_number, const Line* added,
                          size_t added_number) {
  std::vector<Glyph> before = removed != nullptr ? glyphs_of(*removed) : std::vector<Glyph>{};
  std::vector<Glyph> after = added != nullptr ? glyphs_of(*added) : std::vector<Glyph>{};
  if (removed != nullptr && added != nullptr) mark_changed_middle(before, after);
  const auto side = [&](const Line* present, size_t number, std::vector<Glyph>& glyphs) {
    if (present == nullptr) return Json();
    shorten_glyphs(glyphs);
    return Json::array({number, runs(glyphs, Unprintable::kEscape)});
  };
  return Json::array({static_cast<int>(removed != added), side(removed, removed_number, before),
                      side(added, added_number, after)});
}

Json LineData::hunks(const std::vector<compare::Hunk>& hunks) {
  using Kind = compare::DiffLine::Kind;
  Json rows = Json::array();
  size_t left_out = 0;
  for (const compare::Hunk& hunk : hunks) {
    size_t old_number = hunk.expected_start;
    size_t new_number = hunk.actual_start;
    const auto add = [&](const Line* removed, const Line* added) {
      old_number += removed != nullptr;
      new_number += added != nullptr;
      if (rows.items().size() < kMostDiffRows) {
        rows.push(paired_row(removed, old_number, added, new_number));
      } else {
        ++left_out;
      }
    };
    if (&hunk != &hunks.front() && left_out == 0) rows.push("⋯");
    for (const compare::HunkPart& part : compare::parts_of(hunk)) {
      for (const compare::DiffLine& same : part.same) add(&same.line, &same.line);
      for (size_t i = 0; i < std::max(part.removed.size(), part.added.size()); ++i) {
        add(i < part.removed.size() ? &part.removed[i].line : nullptr,
            i < part.added.size() ? &part.added[i].line : nullptr);
      }
    }
    for (const compare::DiffLine& line : hunk.lines) {
      if (!line.lacks_newline || line.kind == Kind::kSame) continue;
      rows.push(
          format("no newline at the end, on the {}", line.kind == Kind::kAdded ? "right" : "left"));
    }
  }
  if (left_out > 0) rows.push(count_of(left_out, "more row"));
  return rows;
}

}  // namespace retake::report
