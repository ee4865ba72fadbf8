#include "report/html/line_data.h"

#include <algorithm>

#include "base/text.h"
#include "compare/alignment.h"
#include "report/changed_lines.h"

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
    glyph.changed = facing_column > column || glyph.text != seen.text ||
                    (compare_styles && glyph.style != seen.style);
    column += glyph.width;
  }
}

/// `part` and the glyphs point into one line.
void mark_glyphs_in(std::string_view part, std::vector<Glyph>& glyphs) {
  auto glyph = std::partition_point(glyphs.begin(), glyphs.end(), [&](const Glyph& one) {
    return one.text.data() + one.text.size() <= part.data();
  });
  for (; !part.empty() && glyph != glyphs.end() && glyph->text.data() < part.data() + part.size();
       ++glyph) {
    glyph->changed = true;
  }
}

void mark_changed_words(const compare::LineChanges& changes, std::vector<Glyph>& before,
                        std::vector<Glyph>& after) {
  for (const compare::WordChange& change : changes.words) {
    mark_glyphs_in(change.expected, before);
    mark_glyphs_in(change.actual, after);
  }
  for (const compare::StyleChange& change : changes.styles) {
    mark_glyphs_in(change.expected_text, before);
    mark_glyphs_in(change.actual_text, after);
  }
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

Json geometry_data(const Screen& screen) {
  const Position cursor = screen.cursor_hidden ? Position{-1, -1} : screen.cursor;
  return Json::object({{"columns", screen.size.columns},
                       {"rows", screen.size.rows},
                       {"cursor", Json::array({cursor.column, cursor.row})}});
}

Json LineData::screen(const Screen& screen) {
  return marked_screen(screen, std::vector<const Line*>(screen.lines.size()), false);
}

/// `facing` has the other screen's line for each row that changed.
Json LineData::marked_screen(const Screen& screen, const std::vector<const Line*>& facing,
                             bool with_styles) {
  Json lines = Json::array();
  int used = screen.cursor.column + 1;
  for (size_t row = 0; row < screen.lines.size(); ++row) {
    std::vector<Glyph> glyphs = glyphs_of(screen.lines[row]);
    if (facing[row] != nullptr) mark_changed_cells(glyphs, glyphs_of(*facing[row]), with_styles);
    used = std::max(used, width_of_glyphs(glyphs));
    lines.push(runs(glyphs, Unprintable::kOneCell));
  }
  Json data = geometry_data(screen);
  data.set("used", used);
  data.set("lines", std::move(lines));
  return data;
}

Json LineData::screens(const compare::ScreenPair& screens) {
  if (!screens.expected) return Json::array({Json(), screen(*screens.actual)});
  if (!screens.actual) return Json::array({screen(*screens.expected), Json()});
  const Line empty;
  std::vector<const Line*> facing_old(screens.expected->lines.size());
  std::vector<const Line*> facing_new(screens.actual->lines.size());
  const compare::Hunk rows = compare::align_rows(screens);
  for (const compare::HunkPart& part : compare::parts_of(rows)) {
    size_t old_row = part.expected_start;
    size_t new_row = part.actual_start;
    for (const auto& [removed, added] : compare::pair_lines(part)) {
      if (removed != nullptr && old_row < facing_old.size())
        facing_old[old_row++] = added != nullptr ? &added->line : &empty;
      if (added != nullptr && new_row < facing_new.size())
        facing_new[new_row++] = removed != nullptr ? &removed->line : &empty;
    }
  }
  return Json::array({marked_screen(*screens.expected, facing_old, screens.with_styles),
                      marked_screen(*screens.actual, facing_new, screens.with_styles)});
}

Json LineData::paired_row(const Line* removed, size_t removed_number, const Line* added,
                          size_t added_number) {
  std::vector<Glyph> before = removed != nullptr ? glyphs_of(*removed) : std::vector<Glyph>{};
  std::vector<Glyph> after = added != nullptr ? glyphs_of(*added) : std::vector<Glyph>{};
  if (removed != nullptr && added != nullptr && removed != added)
    mark_changed_words(compare::diff_words(*removed, *added), before, after);
  const auto side = [&](const Line* present, size_t number, std::vector<Glyph>& glyphs) {
    if (present == nullptr) return Json();
    shorten_glyphs(glyphs);
    return Json::array({number, runs(glyphs, Unprintable::kEscape)});
  };
  return Json::array({static_cast<int>(removed != added), side(removed, removed_number, before),
                      side(added, added_number, after)});
}

Json LineData::hunks(const std::vector<const compare::Hunk*>& hunks) {
  using Kind = compare::DiffLine::Kind;
  Json rows = Json::array();
  size_t left_out = 0;
  for (const compare::Hunk* const each : hunks) {
    const compare::Hunk& hunk = *each;
    size_t old_number = hunk.expected_start;
    size_t new_number = hunk.actual_start;
    const auto add = [&](const Line* removed, const Line* added) {
      old_number += removed != nullptr;
      new_number += added != nullptr;
      if (rows.items().size() >= kMostDiffRows) {
        ++left_out;
        return;
      }
      rows.push(paired_row(removed, old_number, added, new_number));
      if (removed == nullptr || added == nullptr || removed == added) return;
      for (const std::string& note : style_notes(*removed, *added)) rows.push(printable(note));
    };
    if (each != hunks.front() && left_out == 0) rows.push("⋯");
    if (!hunk.heading.empty() && left_out == 0)
      rows.push(Json::object({{"heading", printable(clipped(hunk.heading))}}));
    for (const compare::HunkPart& part : compare::parts_of(hunk)) {
      for (const compare::DiffLine& same : part.same) add(&same.line, &same.line);
      for (const auto& [removed, added] : compare::pair_lines(part))
        add(removed != nullptr ? &removed->line : nullptr,
            added != nullptr ? &added->line : nullptr);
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
