// A page is for readers, so what they cannot see does not count: blanks at the end of a line, empty
// lines before the next prompt, and a missing last newline.
#include <algorithm>
#include <set>

#include "base/regex.h"
#include "base/text.h"
#include "base/utf8.h"
#include "compare/text_outcome.h"
#include "compare/written_lines.h"
#include "schemas/line_order.h"

namespace retake::compare {
namespace {

std::string_view without_blank_end(std::string_view line) {
  return line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
}

bool looks_like_status(std::string_view line) {
  return line.size() > 2 && line.size() < 6 && line.starts_with('[') && line.ends_with(']') &&
         parse_integer(line.substr(1, line.size() - 2)).has_value();
}

bool looks_like_continuation(std::string_view line) {
  return line.starts_with("> ") || line == ">";
}

/// The lines of a command's output that count, without what stands before them in a list or a
/// quote.
std::vector<std::string> written_output(const TextTest& test, const TextCommand& command) {
  std::vector<std::string> lines;
  for (const size_t index : command.output_lines) {
    const std::string_view line = without_blank_end(test.lines[index]);
    const auto start =
        std::mismatch(line.begin(), line.end(), command.prefix.begin(), command.prefix.end()).first;
    lines.emplace_back(start, line.end());
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// A line is escaped where it could not be seen, or would not be read back as output.
std::string line_for_page(const std::string& line, const TextTest& test, const TextCommand& command,
                          bool is_first) {
  const bool ends_front_matter =
      line == "---" && test.front_matter.empty() && contains(test.lines[0], "---");
  const bool is_markup = line.starts_with("$ ") || line == "$" || line == kAnyLines ||
                         trim(line).starts_with(command.fence) || ends_front_matter ||
                         (is_first && looks_like_continuation(line));
  const bool is_visible =
      is_utf8(line) && std::none_of(line.begin(), line.end(), [](unsigned char c) {
        return (c < ' ' && c != '\t') || c == 0x7F;
      });
  if (is_visible && !is_markup) return line;
  if (!is_markup) return escaped_line(line, !is_utf8(line));
  return format("\\x{:02x}{}", static_cast<unsigned char>(line[0]),
                escaped_line(line.substr(1), !is_utf8(line)));
}

/// Pages show a failure by its message, and seldom by its status. Other output must not hide one.
bool shows_failure(const std::vector<std::string>& written, const std::vector<std::string>& actual,
                   int status) {
  constexpr int kFirstStatusOfTheShell = 126;
  static const Regex message =
      Regex::compile(
          "(?i)\\b(error|fatal|usage|invalid|cannot|can't|could not|not found|no such|"
          "unknown|unrecognized|failed|denied|required)\\b")
          .value();
  return status < kFirstStatusOfTheShell && written != std::vector{std::string(kAnyLines)} &&
         message.found_in(join(actual, "\n")) && !looks_like_status(actual.back());
}

/// The command's output lines as the page should have them.
std::string updated_output(const TextTest& test, const TextCommand& command,
                           const CommandCapture& run, bool unordered) {
  std::vector<std::string> written = written_output(test, command);
  const size_t written_count = written.size();
  std::vector<std::string> actual;
  for (const auto* stream : {&run.streams.out, &run.streams.err}) {
    for (const std::string& line : *stream) actual.emplace_back(without_blank_end(line));
    while (!actual.empty() && actual.back().empty()) actual.pop_back();
  }
  const int status = run.exit.code.value_or(128 + run.exit.signal.value_or(0));
  const bool states_status = !written.empty() && looks_like_status(written.back()) &&
                             !(status == 0 && !actual.empty() && actual.back() == written.back());
  const std::string stated = states_status ? written.back() : "";
  if (states_status) written.pop_back();
  if (unordered &&
      std::multiset(written.begin(), written.end()) == std::multiset(actual.begin(), actual.end()))
    actual = written;
  const std::string status_line = format("[{}]", status);

  const std::string_view ending = test.lines[command.line].ends_with("\r\n") ? "\r\n" : "\n";
  std::string text;
  const auto add = [&](const std::string& line) {
    if (!text.empty() && !text.ends_with('\n')) text += ending;  // It was the page's last line.
    text.append(line.empty() ? without_blank_end(command.prefix) : command.prefix)
        .append(line)
        .append(ending);
  };
  for (const AlignedLine& line : align_lines(written, actual, true)) {
    if (line.is_written && text.empty() && looks_like_continuation(written[line.index])) {
      add(line_for_page(written[line.index], test, command, true));
    } else if (line.is_written) {
      text += test.lines[command.output_lines[line.index]];
    } else {
      add(line_for_page(actual[line.index], test, command, text.empty()));
    }
  }
  if (stated == status_line) {
    text += test.lines[command.output_lines[written_count - 1]];
  } else if (status != 0 && (states_status || !shows_failure(written, actual, status))) {
    add(status_line);
  }
  for (size_t i = written_count; i < command.output_lines.size(); ++i)
    text += test.lines[command.output_lines[i]];
  return text;
}

}  // namespace

TextOutcome judge_page(const TextTest& test, const Capture& capture) {
  TextOutcome outcome;
  size_t next = 0;
  const auto copy_until = [&](size_t end) {
    while (next < end) outcome.updated += test.lines[next++];
  };
  for (size_t i = 0; i < test.commands.size() && !outcome.not_run; ++i) {
    const TextCommand& command = test.commands[i];
    const size_t step = i + 1;  // The first prepares the shell.
    if (step >= capture.commands.size()) {
      outcome.not_run = command.line;
      continue;
    }
    copy_until(command.end);
    const std::string output = updated_output(test, command, capture.commands[step],
                                              has_unordered_lines(capture.normalization));
    if (!output.empty() && !outcome.updated.ends_with('\n')) outcome.updated += '\n';
    outcome.updated += output;
    next += command.output_lines.size();
  }
  copy_until(test.lines.size());
  outcome.matches = !outcome.not_run && outcome.updated == join(test.lines, "");
  return outcome;
}

}  // namespace retake::compare
