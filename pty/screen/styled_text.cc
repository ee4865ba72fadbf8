#include "pty/screen/styled_text.h"

#include <algorithm>

#include "base/utf8.h"
#include "pty/sequences/tokenizer.h"

namespace retake::pty {
namespace {

/// Bytes of one line that share a style, and are all blank or all not.
struct LinePiece {
  std::uint32_t end = 0;
  StyleId style = 0;
  bool blank = false;
};

/// `runs` starts at the first run that may touch the line, which lies at `offset` in its text.
std::vector<LinePiece> cut_into_pieces(std::string_view line, size_t offset,
                                       const StyledText::Run* runs, const StyledText::Run* end,
                                       const StyleTable& styles) {
  std::vector<LinePiece> pieces;
  for (std::uint32_t at = 0; at < line.size(); ++at) {
    if (runs != end && runs->end <= offset + at) ++runs;
    const auto& entry = styles[runs != end && runs->begin <= offset + at ? runs->style : 0];
    const bool blank = line[at] == ' ';
    const StyleId style = blank ? entry.blank : entry.visible;
    if (pieces.empty() || pieces.back().style != style || pieces.back().blank != blank) {
      pieces.push_back({.style = style, .blank = blank});
    }
    pieces.back().end = at + 1;
  }
  return pieces;
}

/// Keeps "two words" one span, whatever style the blank between them was written in.
void bridge_blanks(std::vector<LinePiece>& pieces, const StyleTable& styles) {
  for (size_t index = 1; index + 1 < pieces.size(); ++index) {
    const LinePiece& before = pieces[index - 1];
    const LinePiece& after = pieces[index + 1];
    if (pieces[index].blank && !before.blank && !after.blank && before.style == after.style &&
        styles[before.style].blank == pieces[index].style) {
      pieces[index].style = before.style;
    }
  }
}

std::vector<StyleSpan> spans_of_pieces(const std::vector<LinePiece>& pieces,
                                       const StyleTable& styles) {
  std::vector<StyleSpan> spans;
  LinePiece previous;
  for (const LinePiece& piece : pieces) {
    if (piece.style != 0 && piece.style == previous.style) {
      spans.back().end = piece.end;
    } else if (piece.style != 0) {
      spans.push_back({previous.end, piece.end, styles.words(piece.style)});
    }
    previous = piece;
  }
  return spans;
}

/// Appends the unstyled ASCII that most rows are made of, and returns how many cells that was.
int append_plain_start(std::string& text, const Row& row, int end) {
  char plain[256];
  const Cell* const cells = row.cells.data();
  const int most = std::min({end, row.size(), static_cast<int>(sizeof plain)});
  int count = 0;
  for (; count < most && cells[count].style == 0 && cells[count].code - ' ' < 0x5F; ++count) {
    plain[count] = static_cast<char>(cells[count].code);
  }
  text.append(plain, count);
  return count;
}

}  // namespace

void append_cell_text(std::string& text, char32_t code, const CellTables& tables) {
  if (code < 0x80) {
    text += code == Cell::kEmpty ? ' ' : static_cast<char>(code);
  } else if (code < kStrayByte) {
    append_utf8(text, code);
  } else if (code > Cell::kCluster) {
    text += tables.clusters[code - Cell::kCluster];
  } else if (code != Cell::kRightHalf) {
    text += static_cast<char>(code - kStrayByte);
  }
}

void StyledText::append(const Row& row, int end, const CellTables& tables) {
  for (int column = append_plain_start(text, row, end); column < end; ++column) {
    const Cell cell = row.at(column);
    const auto begin = static_cast<std::uint32_t>(text.size());
    const bool half_shown = column + 1 == end && row.at(end).code == Cell::kRightHalf;
    append_cell_text(text, half_shown ? ' ' : cell.code, tables);
    if (cell.style == 0 || text.size() == begin) continue;
    if (runs.empty() || runs.back().end != begin || runs.back().style != cell.style) {
      runs.push_back({.begin = begin, .style = cell.style});
    }
    runs.back().end = static_cast<std::uint32_t>(text.size());
  }
}

size_t StyledText::run_at(size_t offset) const {
  const auto ends_before = [&](const Run& run) { return run.end <= offset; };
  return std::partition_point(runs.begin(), runs.end(), ends_before) - runs.begin();
}

StyledText StyledText::from(size_t offset) const {
  StyledText tail{.text = text.substr(offset)};
  const auto shift = static_cast<std::uint32_t>(offset);
  for (size_t index = run_at(offset); index < runs.size(); ++index) {
    const Run& run = runs[index];
    tail.runs.push_back({std::max(run.begin, shift) - shift, run.end - shift, run.style});
  }
  return tail;
}

void StyledText::visit_lines(size_t begin, const StyleTable& styles,
                             const std::function<void(Line&, size_t)>& visit) const {
  const Run* run = runs.data() + run_at(begin);
  const Run* const last = runs.data() + runs.size();
  const std::string_view all = text;
  Line line;
  for (size_t end = 0; (end = all.find('\n', begin)) != std::string::npos; begin = end + 1) {
    const std::string_view bytes = all.substr(begin, end - begin);
    line.text = bytes;
    line.styles.clear();
    if (run != last && run->begin < end) {
      std::vector<LinePiece> pieces = cut_into_pieces(bytes, begin, run, last, styles);
      bridge_blanks(pieces, styles);
      line.styles = spans_of_pieces(pieces, styles);
      while (run != last && run->end <= end) ++run;
    }
    visit(line, begin);
  }
}

void StyledText::append_lines(size_t begin, const StyleTable& styles,
                              std::vector<Line>& lines) const {
  visit_lines(begin, styles, [&](Line& line, size_t) { lines.push_back(std::move(line)); });
}

}  // namespace retake::pty
