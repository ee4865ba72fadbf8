#include "pty/emulator.h"

#include <algorithm>

#include "base/format.h"
#include "base/os/memory.h"
#include "pty/sequences/terminal.h"
#include "schemas/joined_lines.h"
#include "schemas/scenario.h"

namespace retake::pty {
namespace {

/// The column after the last one of the row that is on the screen and part of its line.
int shown_end(const Row& row, int columns) {
  return std::min(std::max(row.end(columns), row.wrap_at), columns);
}

RawScreen read_page(const ScreenPair& screens, const ScreenBuffer& page) {
  const TerminalSize size = page.grid.size();
  RawScreen raw{.screen = {.size = size, .cursor = screens.cursor_of(page)}};
  StyledText text;
  for (int row = 0; row < size.rows; ++row) {
    text.append(page.grid[row], shown_end(page.grid[row], size.columns), screens.tables());
    text.text += '\n';
    raw.wraps.push_back(page.grid[row].wrap_at != 0 && row + 1 < size.rows);
  }
  text.append_lines(0, screens.tables().styles, raw.screen.lines);
  for (int row = 0; row < size.rows; ++row) {
    if (!raw.wraps[row]) trim_line(raw.screen.lines[row]);
  }
  raw.lead_in = page.history.lines().text.substr(page.history.open_line());
  return raw;
}

bool shows_nothing(const Row& row, int columns, const StyleTable& styles) {
  for (int column = row.end(columns) - 1; column >= 0; --column) {
    const Cell cell = row.at(column);
    if ((cell.code != Cell::kEmpty && cell.code != ' ') || styles[cell.style].blank != 0) {
      return false;
    }
  }
  return true;
}

/// The row of the cursor or of the last text, whichever is lower.
int last_row_in_use(const ScreenPair& screens, const ScreenBuffer& page) {
  const auto [columns, rows] = page.grid.size();
  int last = rows - 1;
  while (last > screens.cursor_of(page).row &&
         shows_nothing(page.grid[last], columns, screens.tables().styles)) {
    --last;
  }
  return last;
}

void append_recent(RecentText& recent, const StyledText& more, const StyleTable& styles) {
  const size_t offset = recent.text.size();
  recent.text += more.text;
  recent.echoed.resize(recent.text.size());
  for (const StyledText::Run& run : more.runs) {
    if (!styles[run.style].style.has(Style::kEchoed)) continue;
    std::fill_n(recent.echoed.begin() + offset + run.begin, run.end - run.begin, true);
  }
}

/// For the line of `size` bytes at `offset` in `text`, which ends at `end` in the transcript.
void add_stderr_spans(const StyledText& text, size_t offset, size_t size, size_t end,
                      const StyleTable& styles, std::vector<StyleSpan>& spans) {
  const auto moved = [&](size_t at) {
    return static_cast<std::uint32_t>(std::clamp(at, offset, offset + size) - offset + end - size);
  };
  for (size_t index = text.run_at(offset);
       index < text.runs.size() && text.runs[index].begin < offset + size; ++index) {
    const StyledText::Run& run = text.runs[index];
    if (!styles[run.style].style.has(Style::kFromStderr)) continue;
    if (spans.empty() || spans.back().end != moved(run.begin)) spans.push_back({moved(run.begin)});
    spans.back().end = moved(run.end);
  }
}

}  // namespace

Emulator::Emulator(const TerminalSettings& settings, Recording recording)
    : terminal_(std::make_unique<Terminal>(settings, recording)) {}
Emulator::Emulator(TerminalSize size) : Emulator(TerminalSettings{.size = size}) {}
Emulator::Emulator(Emulator&& other) noexcept = default;
Emulator& Emulator::operator=(Emulator&& other) noexcept = default;
Emulator::~Emulator() = default;

void Emulator::write(std::string_view bytes, Origin origin) { terminal_->write(bytes, origin); }
void Emulator::finish() { terminal_->finish(); }
std::string Emulator::take_replies() { return terminal_->take_replies(); }
void Emulator::resize(TerminalSize size) { terminal_->resize(size); }
void Emulator::blank(const Rectangle& cells) {
  if (cells.corner.column >= size().columns) return;
  std::string sequences =
      "\x1b\x18\x1b"
      "7\x1b[?6l\x1b[m";
  for (int row = cells.corner.row; row < std::min(size().rows, cells.corner.row + cells.size.rows);
       ++row) {
    sequences +=
        format("\x1b[{};{}H\x1b[{}X", row + 1, cells.corner.column + 1, cells.size.columns);
  }
  write(sequences +
        "\x1b"
        "8");
}

TerminalSize Emulator::size() const { return terminal_->screens().size(); }
Position Emulator::cursor() const { return terminal_->screens().cursor(); }
bool Emulator::cursor_visible() const { return terminal_->cursor_visible(); }
const Modes& Emulator::modes() const { return terminal_->modes(); }
bool Emulator::in_synchronized_update() const { return terminal_->in_synchronized_update(); }
std::vector<std::string> Emulator::state() const { return terminal_->state(); }
void Emulator::mark_input() { forget_scrolled(0); }
void Emulator::forget_scrolled(size_t keep_bytes) {
  terminal_->screens().advance_marks(keep_bytes);
}

RawScreen Emulator::screen() const {
  const ScreenPair& screens = terminal_->screens();
  return read_page(screens, screens.page());
}

Screen Emulator::visible_screen() const {
  Screen visible = screen().screen;
  for (Line& line : visible.lines) trim_line(line);
  return visible;
}

std::optional<RawScreen> Emulator::last_alternate_screen() const {
  const ScreenPair& screens = terminal_->screens();
  if (!screens.used_alternate()) return std::nullopt;
  return read_page(screens, screens.alternate());
}

std::vector<Line> Emulator::transcript() const { return split_at_newlines(joined_transcript()); }

Line Emulator::joined_transcript(std::vector<StyleSpan>* from_stderr) const {
  const ScreenPair& screens = terminal_->screens();
  const ScreenBuffer& page = screens.main();
  const int last = last_row_in_use(screens, page);
  StyledText rest = page.history.lines().from(page.history.open_line());
  for (int index = 0; index <= last; ++index) {
    const Row& row = page.grid[index];
    rest.append(row, std::max(row.end(size().columns), row.wrap_at), screens.tables());
    if (row.wrap_at == 0 || index == last) rest.text += '\n';
  }
  Line all;
  reserve_for_filling(all.text, page.history.lines().text.size() + rest.text.size());
  bool is_first = true;
  const StyleTable& styles = screens.tables().styles;
  const auto add = [&](const StyledText& text, size_t start) {
    text.visit_lines(start, styles, [&](Line& line, size_t offset) {
      trim_line(line);
      (std::exchange(is_first, false) ? append_line : append_next_line)(all, line);
      if (from_stderr == nullptr || text.runs.empty()) return;
      add_stderr_spans(text, offset, line.text.size(), all.text.size(), styles, *from_stderr);
    });
  };
  add(page.history.lines(), page.history.start());
  add(rest, 0);
  return all;
}

bool Emulator::has_stderr_on_alternate_screen() const {
  return terminal_->has_stderr_on_alternate();
}

std::vector<WrittenText> Emulator::written() const {
  const ScreenBuffer& page = terminal_->screens().main();
  std::vector<WrittenText> written = page.history.written();
  size_t line = page.history.line_count();
  const int last = last_row_in_use(terminal_->screens(), page);
  for (int index = 0; index <= last; ++index) {
    const Row& row = page.grid[index];
    if (row.wrap_at != 0) continue;
    if (!row.written.empty()) written.push_back({line, row.written});
    ++line;
  }
  return written;
}

std::vector<Line> Emulator::erased(const Line& transcript, bool with_alternate) const {
  return terminal_->erased().lines(transcript, with_alternate);
}

void Emulator::mark_seen(bool alternate) {
  const ScreenPair& screens = terminal_->screens();
  terminal_->erased().mark_seen(screens, alternate ? screens.alternate() : screens.page());
}

std::vector<std::string> Emulator::requests() const { return terminal_->requests().list(); }
const std::string& Emulator::drawn() const { return terminal_->drawn(); }

bool Emulator::truncated() const {
  const ScreenPair& screens = terminal_->screens();
  return screens.main().history.truncated() || screens.tables().styles.overflowed() ||
         screens.tables().clusters.overflowed() || terminal_->erased().truncated() ||
         terminal_->skipped_a_string();
}

RecentText Emulator::recent_text(bool with_scrolled) const {
  const ScreenPair& screens = terminal_->screens();
  const ScreenBuffer& page = screens.page();
  const StyleTable& styles = screens.tables().styles;
  RecentText recent;
  if (with_scrolled) {
    // The other page's first, so that a line which wraps onto the screen stays whole.
    const Scrollback& other =
        (screens.on_alternate() ? screens.main() : screens.alternate()).history;
    StyledText scrolled = other.lines().from(other.mark());
    if (!scrolled.text.empty() && scrolled.text.back() != '\n') scrolled.text += '\n';
    append_recent(recent, scrolled, styles);
    append_recent(recent, page.history.lines().from(page.history.mark()), styles);
  }
  StyledText shown;
  const int last = last_row_in_use(screens, page);
  for (int index = 0; index <= last; ++index) {
    const Row& row = page.grid[index];
    const int before_cursor = index == cursor().row ? cursor().column : 0;
    shown.append(row, std::max(shown_end(row, size().columns), before_cursor), screens.tables());
    if (row.wrap_at == 0 && index < last) shown.text += '\n';
  }
  append_recent(recent, shown, styles);
  return recent;
}

std::optional<Position> Emulator::find(std::string_view text) const {
  const ScreenPair& screens = terminal_->screens();
  std::string shown;
  std::vector<Position> places;
  for (int index = 0; index < size().rows; ++index) {
    const Row& row = screens.page().grid[index];
    const int end = row.wrap_at != 0 ? shown_end(row, size().columns) : size().columns;
    for (int column = 0; column < end; ++column) {
      append_cell_text(shown, row.at(column).code, screens.tables());
      if (column + 1 == end && row.wrap_at == 0) shown += '\n';
      places.resize(shown.size(), {column, index});
    }
  }
  const size_t found = shown.find(text);
  if (found >= places.size()) return std::nullopt;
  return places[found];
}

}  // namespace retake::pty
