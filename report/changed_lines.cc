#include "report/changed_lines.h"

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "pty/style.h"
#include "pty/width.h"
#include "report/escaping.h"

namespace retake::report {
namespace {

constexpr size_t kWidestDiffLine = 240;

struct ByteRange {
  size_t begin = 0;
  size_t end = 0;
};

ByteRange range_around(std::string_view text, size_t focus) {
  if (text.size() <= kWidestDiffLine) return {0, text.size()};
  const size_t begin = focus < kWidestDiffLine / 2 ? 0 : character_start(text, focus - 60);
  return {begin, character_start(text, std::min(text.size(), begin + kWidestDiffLine))};
}

ByteRange range_of_cells(std::string_view text, int first_column, int columns) {
  ByteRange range;
  for (int column = 0; range.end < text.size();) {
    const Utf8Char next = decode_utf8(text.substr(range.end));
    const bool is_left_of_range = column < first_column;
    column += next.valid ? pty::character_width(next.code) : 1;
    if (column > first_column + columns) break;
    range.end += next.size;
    if (is_left_of_range) range.begin = range.end;
  }
  return range;
}

/// Characters that look like a space, like nothing, or like part of their neighbour.
bool is_hard_to_see(char32_t code) {
  return code == 0xA0 || code == 0xAD || code == 0xFEFF || code == 0x3000 ||
         (code >= 0x300 && code <= 0x36F) || (code >= 0x2000 && code <= 0x200F) || code == 0x202F ||
         (code >= 0x205F && code <= 0x2064) || (code >= 0xFE00 && code <= 0xFE0F);
}

/// A stretch of a line that looks the same throughout.
struct LinePiece {
  std::string text;
  std::string_view style;
  bool marked = false;
};

struct Spelling {
  bool dots_for_last_blanks = false;
  bool escapes = false;  ///< For what the eye would miss.
  bool doubles_backslashes = false;
};

std::vector<LinePiece> pieces_of_line(const Line& line, ByteRange range,
                                      const std::vector<std::string_view>& marks,
                                      Spelling spelling) {
  const std::string_view text = line.text;
  const size_t ending = text.ends_with('\r') ? 1 : 0;
  const size_t last_blanks = text.substr(0, text.size() - ending).find_last_not_of(' ') + 1;
  std::vector<LinePiece> pieces;
  auto span = line.styles.begin();
  auto mark = marks.begin();
  for (size_t at = range.begin; at < range.end;) {
    while (span != line.styles.end() && span->end <= at) ++span;
    while (mark != marks.end() && mark->data() + mark->size() <= text.data() + at) ++mark;
    LinePiece look{.marked = mark != marks.end() && mark->data() <= text.data() + at};
    if (span != line.styles.end() && span->begin <= at) look.style = span->style;
    if (pieces.empty() || pieces.back().style != look.style || pieces.back().marked != look.marked)
      pieces.push_back(look);
    std::string& out = pieces.back().text;
    const Utf8Char next = decode_utf8(text.substr(at));
    if (spelling.dots_for_last_blanks && at >= last_blanks && next.code == ' ') {
      out += "·";
    } else if (spelling.escapes && next.valid && is_hard_to_see(next.code)) {
      out += format("\\u{:04x}", static_cast<unsigned>(next.code));
    } else {
      out += text.substr(at, next.size);
      if (spelling.doubles_backslashes && next.code == '\\') out += '\\';
    }
    at += next.size;
  }
  return pieces;
}

/// A diff must stay readable, so nothing in it is hidden or blinks.
std::string sgr_of_piece(const LinePiece& piece) {
  pty::Style style = pty::parse_style_words(piece.style);
  style.set(pty::Style::kHidden, false);
  style.set(pty::Style::kBlink, false);
  if (piece.marked) style.set(pty::Style::kReverse, !style.has(pty::Style::kReverse));
  return pty::sgr_parameters(style);
}

enum class Colors { kNone, kOfSign, kOwn, kOwnButMarks };

ShownLine show_pieces(std::string_view sign, std::string_view sign_sgr,
                      const std::vector<LinePiece>& pieces, Colors colors) {
  std::string plain(sign);
  for (const LinePiece& piece : pieces) plain += piece.text;
  const std::string safe = safe_line(plain);
  ShownLine shown{safe, pty::text_width(safe) - pty::text_width(sign)};
  if (colors == Colors::kNone) return shown;
  // What a CI runner would obey is escaped in the line as a whole, which then stays in one piece.
  if (safe != document_line(plain)) return {styled(safe, sign_sgr, !sign_sgr.empty()), shown.width};
  shown.text.clear();
  std::string run(sign);
  std::string run_sgr(sign_sgr);
  const auto end_run = [&] {
    shown.text += styled(run, run_sgr, !run_sgr.empty() && run_sgr != "0");
    run.clear();
  };
  for (const LinePiece& piece : pieces) {
    const bool own = colors == Colors::kOwn || (colors == Colors::kOwnButMarks && !piece.marked);
    std::string sgr =
        own ? sgr_of_piece(piece) : format("{}{}", sign_sgr, piece.marked ? ";7" : "");
    if (sgr != run_sgr) end_run();
    run += document_line(piece.text);
    run_sgr = std::move(sgr);
  }
  end_run();
  return shown;
}

void note_cut_ends(std::vector<LinePiece>& pieces, ByteRange range, size_t size) {
  if (range.begin > 0) pieces.insert(pieces.begin(), {format("[{} bytes]…", range.begin)});
  if (range.end < size) pieces.push_back({format("…[{} bytes]", size - range.end)});
}

}  // namespace

std::string clipped(std::string_view text, size_t focus) {
  const ByteRange range = range_around(text, focus);
  std::vector<LinePiece> pieces{{std::string(text.substr(range.begin, range.end - range.begin))}};
  note_cut_ends(pieces, range, text.size());
  std::string out;
  for (const LinePiece& piece : pieces) out += piece.text;
  return out;
}

ShownLine unchanged_line(const Line& line, const LineLook& look) {
  if (!look.on_screen) return show_pieces(" ", "", {{clipped(line.text)}}, Colors::kNone);
  const ByteRange range = range_of_cells(line.text, look.first_column, look.columns);
  return show_pieces("│", "", pieces_of_line(line, range, {}, {}),
                     look.color ? Colors::kOwn : Colors::kNone);
}

ShownLine changed_line(const Line& line, const Line* other, bool added, const LineLook& look) {
  compare::LineChanges changes;
  const bool shows_changes =
      look.color || line.text.size() > kWidestDiffLine || contains(line.text, "\\");
  if (other != nullptr && shows_changes)
    changes = added ? compare::diff_words(*other, line) : compare::diff_words(line, *other);
  std::vector<std::string_view> marks;
  marks.reserve(changes.words.size());
  for (const compare::WordChange& change : changes.words)
    marks.push_back(added ? change.actual : change.expected);

  size_t focus = 0;
  if (!marks.empty()) {
    const std::string& text = other->text;
    focus = std::mismatch(line.text.begin(), line.text.end(), text.begin(), text.end()).first -
            line.text.begin();
  } else if (!changes.styles.empty()) {
    const compare::StyleChange& first = changes.styles.front();
    focus = (added ? first.actual_text : first.expected_text).data() - line.text.data();
  }
  const ByteRange range = look.on_screen
                              ? range_of_cells(line.text, look.first_column, look.columns)
                              : range_around(line.text, focus);
  // An escape that the program printed as text must not look like the character it stands for.
  const bool looks_alike =
      !marks.empty() && contains(line.text, "\\") && printable(line.text) == printable(other->text);
  std::vector<LinePiece> pieces =
      pieces_of_line(line, range, marks, {!look.on_screen, true, looks_alike});
  if (!look.on_screen) note_cut_ends(pieces, range, line.text.size());
  const Colors colors = !look.color               ? Colors::kNone
                        : !changes.styles.empty() ? Colors::kOwn
                        : look.on_screen          ? Colors::kOwnButMarks
                                                  : Colors::kOfSign;
  return show_pieces(added ? "+" : "-", added ? "32" : "31", pieces, colors);
}

std::vector<std::string> style_notes(const Line& expected, const Line& actual) {
  constexpr size_t kMostNotes = 4;
  if (expected.styles.empty() && actual.styles.empty()) return {};
  std::vector<compare::StyleChange> merged;
  for (const compare::StyleChange& change : compare::diff_words(expected, actual).styles) {
    if (merged.empty() || merged.back().expected != change.expected ||
        merged.back().actual != change.actual) {
      merged.push_back(change);
    }
    std::string_view& text = merged.back().actual_text;
    text = {text.data(), change.actual_text.data() + change.actual_text.size()};
  }
  const auto words = [](std::string_view style) { return style.empty() ? "none" : clipped(style); };
  std::vector<std::string> notes;
  for (const compare::StyleChange& change : merged) {
    if (notes.size() == kMostNotes) {
      notes.push_back("and " + count_of(merged.size() - kMostNotes, "more change") + " of style");
      break;
    }
    const std::string_view text = trim(change.actual_text);
    notes.push_back(format(
        "styles of {}: {} → {}",
        text.empty() ? count_of(change.actual_text.size(), "blank") : '"' + clipped(text) + '"',
        words(change.expected), words(change.actual)));
  }
  return notes;
}

}  // namespace retake::report
