#include "report/screen_diff.h"

#include <algorithm>

#include "base/text.h"
#include "compare/alignment.h"
#include "pty/width.h"
#include "report/changed_lines.h"
#include "report/escaping.h"

namespace retake::report {
namespace {

using compare::DiffLine;
using compare::HunkPart;

int column_of(std::string_view part, const Line& line) {
  return pty::text_width(std::string_view(line.text).substr(0, part.data() - line.text.data()));
}

/// The columns that are drawn on, or of a wide screen those around its changes.
LineLook columns_to_show(const std::vector<HunkPart>& parts, int columns) {
  constexpr int kNarrowest = 24;
  constexpr int kWidest = 100;
  constexpr int kMargin = 20;
  int used = std::min(columns, kNarrowest);
  int first = INT32_MAX;
  int end = 0;
  const auto cover = [&](std::string_view part, const Line& line) {
    first = std::min(first, column_of(part, line));
    end = std::max(end, column_of(part, line) + pty::text_width(part));
  };
  for (const HunkPart& part : parts) {
    for (const auto rows : {part.same, part.removed, part.added}) {
      for (const DiffLine& row : rows) used = std::max(used, pty::text_width(row.line.text));
    }
    for (const auto& [removed, added] : compare::pair_lines(part)) {
      if (removed == nullptr || added == nullptr) {
        const Line& line = (added != nullptr ? added : removed)->line;
        cover(line.text, line);
        continue;
      }
      const compare::LineChanges changes = compare::diff_words(removed->line, added->line);
      for (const compare::WordChange& change : changes.words) {
        cover(change.expected, removed->line);
        cover(change.actual, added->line);
      }
      for (const compare::StyleChange& change : changes.styles)
        cover(change.actual_text, added->line);
    }
  }
  if (used <= kWidest + kMargin || first > end) return {.on_screen = true, .columns = used};
  const int width = std::min(used, std::max(kWidest, end - first + kMargin));
  return {.on_screen = true,
          .first_column = std::clamp((first + end - width) / 2, 0, used - width),
          .columns = width};
}

class ScreenFrame {
 public:
  ScreenFrame(const LineLook& look, size_t context) : look_(look), context_(context) {}

  void add_edge(std::string_view left, std::string_view right) {
    lines_.push_back(
        format("{}{}{}", left, replace_all(std::string(look_.columns, '-'), "-", "─"), right));
  }

  void add_unchanged(std::span<const DiffLine> rows, bool is_first, bool is_last) {
    const size_t head = std::min(rows.size(), is_first ? 0 : context_);
    const size_t tail = std::min(rows.size() - head, is_last ? 0 : context_);
    const size_t hidden = context_ == SIZE_MAX ? 0 : rows.size() - head - tail;
    for (size_t index = 0; index < rows.size();) {
      if (index == head && hidden > 1) {
        add_gap(count_of(hidden, "row"));
        index += hidden;
        continue;
      }
      const Line& line = rows[index].line;
      size_t alike = 1;
      while (hidden <= 1 && index + alike < rows.size() && rows[index + alike].line == line)
        ++alike;
      if (line.text.empty()) {
        add_empty(alike);
      } else if (alike > kFewestRowsInGap) {
        add_row(unchanged_line(line, look_), "");
        add_gap(format("{} more like it", alike - 1));
      } else {
        add_row(unchanged_line(line, look_), "");
        alike = 1;
      }
      index += alike;
    }
  }

  void add_changed(const HunkPart& part, size_t most_lines) {
    size_t old_row = part.expected_start;
    size_t new_row = part.actual_start;
    for (const auto& [removed, added] : compare::pair_lines(part)) {
      const Line* before = removed != nullptr ? &removed->line : nullptr;
      const Line* after = added != nullptr ? &added->line : nullptr;
      const size_t row = after != nullptr ? new_row++ : old_row;
      old_row += before != nullptr ? 1 : 0;
      if (lines_.size() >= most_lines) {
        ++left_out_;
        continue;
      }
      const std::string label = format(" row {}", row);
      if (before != nullptr)
        add_row(changed_line(*before, after, false, look_), after == nullptr ? label : "");
      if (after != nullptr) add_row(changed_line(*after, before, true, look_), label);
    }
  }

  void add_empty(size_t rows) {
    if (rows >= kFewestRowsInGap) return add_gap(count_of(rows, "empty row"));
    while (rows-- > 0) add_row(unchanged_line({}, look_), "");
  }

  void add_gap(const std::string& text) {
    add_row({"┊" + styled(" " + text, "2", look_.color), pty::text_width(text) + 1}, "", "┊");
  }

  size_t size() const { return lines_.size(); }
  size_t left_out() const { return left_out_; }
  std::vector<std::string> take() { return std::move(lines_); }

 private:
  static constexpr size_t kFewestRowsInGap = 3;

  void add_row(const ShownLine& row, const std::string& label, std::string_view edge = "│") {
    lines_.push_back(format("{}{}{}{}", row.text,
                            std::string(std::max(look_.columns - row.width, 0), ' '), edge,
                            styled(label, "2", look_.color && !label.empty())));
  }

  LineLook look_;
  size_t context_;  ///< How many unchanged rows to keep around a change.
  std::vector<std::string> lines_;
  size_t left_out_ = 0;
};

}  // namespace

std::vector<std::string> screen_diff(const compare::Cause& cause, bool color, size_t most_lines) {
  const compare::ScreenPair& screens = *cause.difference->screens;
  const Screen& screen = screens.actual ? *screens.actual : *screens.expected;
  const compare::Hunk rows = compare::align_rows(screens);
  const std::vector<HunkPart> parts = compare::parts_of(rows);
  std::vector<std::string> lines;
  if (std::any_of(parts.begin(), parts.end(), std::mem_fn(&HunkPart::has_change))) {
    LineLook look = columns_to_show(parts, screen.size.columns);
    look.color = color;
    ScreenFrame frame(look, rows.lines.size() > most_lines ? 1 : SIZE_MAX);
    frame.add_edge("┌",
                   look.first_column > 0 ? format("┐ from column {}", look.first_column) : "┐");
    size_t drawn = 0;
    for (const HunkPart& part : parts) {
      if (frame.size() < most_lines)
        frame.add_unchanged(part.same, &part == &parts.front(), !part.has_change());
      frame.add_changed(part, most_lines);
      drawn += part.same.size() + (screens.actual ? part.added : part.removed).size();
    }
    if (frame.left_out() > 0) {
      frame.add_gap(count_of(frame.left_out(), "more changed row"));
    } else {
      frame.add_empty(screen.lines.size() - std::min(drawn, screen.lines.size()));
    }
    frame.add_edge("└", "┘");
    lines = frame.take();
  }
  for (const std::string& note : screen_notes(cause))
    lines.push_back(styled(safe_line("\\ " + note), "2", color));
  return lines;
}

std::vector<std::string> screen_notes(const compare::Cause& cause) {
  constexpr size_t kMostNotes = 8;
  const compare::ScreenPair& screens = *cause.difference->screens;
  if (!screens.expected) return {"this screen is new"};
  if (!screens.actual) return {"this screen is gone"};
  const Screen& expected = *screens.expected;
  const Screen& actual = *screens.actual;
  std::vector<std::string> notes;
  if (expected.size != actual.size) {
    notes.push_back(format("size: {}x{} → {}x{}", expected.size.columns, expected.size.rows,
                           actual.size.columns, actual.size.rows));
  }
  if (cause.cursor_moved) {
    notes.push_back(
        format("cursor: {} → {}", compare::cursor_text(expected), compare::cursor_text(actual)));
  }
  if (!screens.with_styles) return notes;
  const compare::Hunk rows = compare::align_rows(screens);
  for (const HunkPart& part : compare::parts_of(rows)) {
    for (const auto& [removed, added] : compare::pair_lines(part)) {
      if (removed == nullptr || added == nullptr) continue;
      const size_t row = part.actual_start + (added - part.added.data());
      for (const std::string& note : style_notes(removed->line, added->line))
        notes.push_back(format("row {}, {}", row, note));
    }
  }
  if (notes.size() > kMostNotes + 1) {
    const size_t more = notes.size() - kMostNotes;
    notes.resize(kMostNotes);
    notes.push_back(format("and {} more changes of style", more));
  }
  return notes;
}

}  // namespace retake::report
