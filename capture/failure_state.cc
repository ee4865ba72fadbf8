#include "capture/failure_state.h"

#include <algorithm>

#include "base/text.h"
#include "schemas/enum_names.h"

namespace retake::capture {
namespace {

constexpr size_t kMostProcessesShown = 12;
constexpr size_t kLongestProcessLine = 200;

/// The fewest edits that make `sought` a part of `text`.
size_t edits_to_contain(std::string_view text, std::string_view sought) {
  std::vector<size_t> column(sought.size() + 1);
  for (size_t i = 0; i < column.size(); ++i) column[i] = i;
  size_t fewest = column.back();
  for (const char c : text) {
    size_t diagonal = 0;
    for (size_t i = 1; i < column.size(); ++i) {
      const size_t replaced = diagonal + (sought[i - 1] == c ? 0 : 1);
      diagonal = column[i];
      column[i] = std::min({replaced, column[i] + 1, column[i - 1] + 1});
    }
    fewest = std::min(fewest, column.back());
  }
  return fewest;
}

std::string nearest_text(const Screen& screen, std::string_view sought) {
  constexpr size_t kLongestSought = 200;
  const std::string wanted = to_lower(sought.substr(0, kLongestSought));
  size_t fewest = wanted.size() / 2 + 1;
  std::string found;
  for (size_t row = 0; row < screen.lines.size() && !wanted.empty(); ++row) {
    const std::string& text = screen.lines[row].text;
    if (const size_t edits = edits_to_contain(to_lower(text), wanted); edits < fewest) {
      fewest = edits;
      found = format("nearest text, on row {}: {}\n", row, trim(text));
    }
  }
  return found;
}

std::string draw_screen(const Screen& screen, const std::string& program) {
  const std::string title = program.empty() ? "the screen" : "the screen of " + program;
  size_t rows = screen.lines.size();
  while (rows > 0 && screen.lines[rows - 1].text.empty()) --rows;
  if (rows == 0) return title + " is empty\n";
  std::string drawing =
      format("{} ({}x{}, cursor at column {}, row {}):\n", title, screen.size.columns,
             screen.size.rows, screen.cursor.column, screen.cursor.row);
  for (size_t row = 0; row < rows; ++row) {
    drawing += format("{:4} | {}\n", row, screen.lines[row].text);
  }
  return drawing;
}

/// Keeps the start of the command and the end, which says what it does.
std::string shorten_process_line(const std::string& line) {
  std::string flat = replace_all(line, "\n", " ");
  const size_t doing = flat.rfind(": ");
  if (doing == std::string::npos || doing <= kLongestProcessLine / 2) return flat;
  return format("{}...{}", flat.substr(0, kLongestProcessLine / 2), flat.substr(doing));
}

}  // namespace

void add_screen_and_processes(RunLoop& run_loop, Program& program, FailureState& failure) {
  program.io->flush();
  failure.screen = program.io->screen();
  if (run_loop.has_company()) failure.program = program.name.empty() ? "the line" : program.name;
  failure.waiting =
      describe_waiting(run_loop.scan(process::TreeScanner::Detail::kWholeWithCalls, &program),
                       program.io->input_file());
  for (const Program& other : run_loop.programs()) {
    if (&other == &program || other.name.empty()) continue;
    failure.waiting.push_back(
        format("({}: {})", other.label(), other.ending ? exit_words(other.exit()) : "running"));
  }
}

Problem explain(const FailureState& failure, const normalize::Normalizer& normalizer) {
  std::string detail = normalizer.text(failure.detail);
  if (!detail.empty()) detail += '\n';
  if (failure.screen) {
    const Screen screen = normalizer.screen(*failure.screen, normalize::Completeness::kCut);
    detail += draw_screen(screen, failure.program) +
              nearest_text(screen, normalizer.text(failure.sought));
  }
  const size_t shown = std::min(failure.waiting.size(), kMostProcessesShown);
  if (shown > 0) detail += "the processes:\n";
  for (size_t i = 0; i < shown; ++i) {
    detail += format("  {}\n", shorten_process_line(normalizer.text(failure.waiting[i])));
  }
  if (shown < failure.waiting.size()) {
    detail += format("  and {} more\n", failure.waiting.size() - shown);
  }
  if (!detail.empty()) detail.pop_back();
  return {failure.status, normalizer.text(failure.summary), std::move(detail), failure.place};
}

}  // namespace retake::capture
