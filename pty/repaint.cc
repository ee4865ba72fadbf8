#include "pty/repaint.h"

#include "base/format.h"
#include "base/utf8.h"
#include "pty/style.h"
#include "pty/width.h"

namespace retake::pty {
namespace {

std::string painted_row(const Line& line, int columns) {
  std::string out;
  auto span = line.styles.begin();
  std::string_view pen;
  for (size_t at = 0; at < line.text.size();) {
    const Utf8Char next = decode_utf8(std::string_view(line.text).substr(at));
    const bool is_control = next.code < ' ' || (next.code >= 0x7F && next.code < 0xA0);
    const bool is_drawn = next.valid && !is_control;
    columns -= is_drawn ? character_width(next.code) : 1;
    if (columns < 0) break;
    while (span != line.styles.end() && span->end <= at) ++span;
    std::string_view style;
    if (span != line.styles.end() && span->begin <= at) style = span->style;
    if (style != pen) out += format("\x1b[{}m", sgr_parameters(parse_style_words(style)));
    pen = style;
    out += is_drawn ? line.text.substr(at, next.size) : "\uFFFD";
    at += next.size;
  }
  return pen.empty() ? out : out + "\x1b[m";
}

}  // namespace

std::string repaint(const Screen& before, const Screen& after) {
  std::string out;
  const Line empty;
  for (size_t row = 0; row < after.lines.size(); ++row) {
    if (after.lines[row] == (row < before.lines.size() ? before.lines[row] : empty)) continue;
    out += format("\x1b[{}H\x1b[K{}", row + 1, painted_row(after.lines[row], after.size.columns));
  }
  if (out.empty() && !before.lines.empty() && before.cursor == after.cursor &&
      before.cursor_hidden == after.cursor_hidden) {
    return out;
  }
  return out + format("\x1b[{};{}H\x1b[?25{}", after.cursor.row + 1, after.cursor.column + 1,
                      after.cursor_hidden ? 'l' : 'h');
}

}  // namespace retake::pty
