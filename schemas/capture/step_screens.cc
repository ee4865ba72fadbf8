#include "schemas/capture/step_screens.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "schemas/capture/internal.h"
#include "schemas/scenario/scalars.h"

namespace retake {
namespace {

/// What a row shows once `lines` have moved up.
const Line& scrolled_row(const std::vector<Line>& lines, int row, int scrolled) {
  static const Line kBlank;
  const int from = row + scrolled;
  return from >= 0 && from < std::ssize(lines) ? lines[from] : kBlank;
}

/// The shortest scroll that leaves the fewest rows to store.
int best_scroll(const std::vector<Line>& before, const std::vector<Line>& after) {
  constexpr int kFarthestScroll = 100;
  const int rows = static_cast<int>(after.size());
  int best = 0;
  int fewest = rows + 1;
  for (int tried = 0; tried < 2 * std::min(rows, kFarthestScroll) && fewest > 1; ++tried) {
    const int scrolled = tried % 2 == 1 ? (tried + 1) / 2 : -tried / 2;
    int changed = scrolled == 0 ? 0 : 1;
    for (int row = 0; row < rows && changed < fewest; ++row) {
      if (after[row] != scrolled_row(before, row, scrolled)) ++changed;
    }
    if (changed >= fewest) continue;
    fewest = changed;
    best = scrolled;
  }
  return best;
}

void write_step_screen(JsonLayout& out, const Screen& before, const Screen& screen) {
  out.open_object(JsonLayout::kOneLine).key("after").text(screen.name);
  if (screen.size != before.size) {
    out.key("columns").number(screen.size.columns).key("rows").number(screen.size.rows);
  }
  out.key("cursor");
  if (screen.cursor_hidden) {
    out.null();
  } else {
    out.open_object(JsonLayout::kOneLine).key("column").number(screen.cursor.column);
    out.key("row").number(screen.cursor.row).close();
  }
  const int scrolled = best_scroll(before.lines, screen.lines);
  if (scrolled != 0) out.key("scrolled").number(scrolled);
  out.key("changed").open_object(JsonLayout::kLineEach);
  for (int row = 0; row < std::ssize(screen.lines); ++row) {
    if (screen.lines[row] == scrolled_row(before.lines, row, scrolled)) continue;
    write_line(out.key(std::to_string(row)), screen.lines[row]);
  }
  out.close().close();
}

}  // namespace

void write_step_screens(JsonLayout& out, const std::vector<Screen>& screens) {
  const Screen none{.size = {0, 0}};
  const Screen* before = &none;
  out.list(screens, [&](JsonLayout& to, const Screen& screen) {
    write_step_screen(to, *std::exchange(before, &screen), screen);
  });
}

std::vector<Screen> read_step_screens(const Json& list, const ListReader& lists, Checker& checker) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  std::vector<Screen> screens;
  const Screen none;
  size_t rows = 0;
  size_t bytes = 0;
  for (const Json& keys : list.items()) {
    const Screen& before = screens.empty() ? none : screens.back();
    Screen screen{.name = keys["after"].text(),
                  .size = before.size,
                  .cursor_hidden = keys["cursor"].is_null()};
    take(keys["columns"], screen.size.columns);
    take(keys["rows"], screen.size.rows);
    take(keys["cursor"]["column"], screen.cursor.column);
    take(keys["cursor"]["row"], screen.cursor.row);
    int scrolled = 0;
    take(keys["scrolled"], scrolled);
    for (int row = 0; row < screen.size.rows; ++row) {
      const Line& line = screen.lines.emplace_back(scrolled_row(before.lines, row, scrolled));
      bytes += line.text.size() + line.styles.size() * sizeof(StyleSpan);
    }
    for (const JsonMember& member : keys["changed"].members()) {
      const std::int64_t row = parse_integer(member.key).value_or(-1);
      if (row >= 0 && row < screen.size.rows) {
        screen.lines[row] = lists.line(member.value);
      } else {
        checker.report(member.value, "steps.changed",
                       format("expected a row's number, from 0 to {}", screen.size.rows - 1));
      }
    }
    rows += screen.lines.size();
    if (rows > kMostStepScreenRows || bytes > kMostBytes) {
      checker.report(keys, "steps",
                     format("the screens have more than {} rows or 1 GiB", kMostStepScreenRows));
      break;
    }
    screens.push_back(std::move(screen));
  }
  return screens;
}

}  // namespace retake
