#include "capture/expectations.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/regex.h"
#include "base/text.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

constexpr size_t kLinesShown = 20;

std::string text_of(const std::vector<Line>& lines) {
  std::string text;
  for (const Line& line : lines) text.append(line.text) += '\n';
  return text;
}

/// Every text that the target showed, each on its own so that no match spans two.
std::vector<std::string> shown_texts(const Capture& capture) {
  std::vector<std::string> texts;
  const auto add = [&](const std::optional<TerminalCapture>& terminal, const Streams& streams) {
    texts.push_back(join(streams.out, "\n"));
    texts.push_back(join(streams.err, "\n"));
    if (!terminal) return;
    texts.push_back(text_of(terminal->transcript));
    for (const Screen& screen : terminal->screens) texts.push_back(text_of(screen.lines));
  };
  add(capture.terminal, capture.streams.value_or(Streams()));
  for (const CommandCapture& command : capture.commands) add(command.terminal, command.streams);
  return texts;
}

std::string last_lines(std::string_view title, std::string_view text) {
  if (trim(text).empty()) return format("{} is empty", title);
  const auto lines = split(trim(text), '\n');
  const size_t first = lines.size() - std::min(lines.size(), kLinesShown);
  std::string shown = format("{}{}:", first > 0 ? "the end of " : "", title);
  for (size_t i = first; i < lines.size(); ++i) shown += format("\n  {}", lines[i].substr(0, 400));
  return shown;
}

std::string describe_exit(const Exit& exit) {
  if (exit.code) return format("it exited with code {}", *exit.code);
  if (exit.signal) return format("it was ended by {}", signal_name(*exit.signal));
  return format("retake ended it ({})", name_of(exit.reason));
}

class ExpectationCheck {
 public:
  ExpectationCheck(const Scenario& scenario, const RunLayout& layout,
                   const normalize::Normalizer& normalizer)
      : scenario_(scenario), expect_(scenario.expect), layout_(layout), normalizer_(normalizer) {}

  void check_exit(const Capture& capture) {
    const Exit& exit = capture.exit;
    const auto differs = [&](std::string_view key, const std::string& wanted) {
      report(format("expect.{} is {}, but {}", key, wanted, describe_exit(exit)),
             last_lines("the output", join(shown_texts(capture), "")));
    };
    if (expect_.exit_code && expect_.exit_code != exit.code) {
      differs("exit_code", std::to_string(*expect_.exit_code));
    }
    if (expect_.signal && expect_.signal != exit.signal) {
      differs("signal", signal_name(*expect_.signal));
    }
    if (expect_.reason && expect_.reason != exit.reason) {
      differs("reason", std::string(name_of(*expect_.reason)));
    }
  }

  void check_output(const Capture& capture) {
    if (expect_.contains.empty() && expect_.absent.empty()) return;
    const std::vector<std::string> texts = shown_texts(capture);
    const bool cut = std::any_of(capture.truncations.begin(), capture.truncations.end(),
                                 [](auto& it) { return it.dimension == Dimension::kTerminal; });
    for (const std::string& wanted : expect_.contains) {
      if (line_with(texts, wanted) || cut) continue;  // Past a cut, it may have been printed.
      report(format("expect.contains: the output lacks \"{}\"", printable(shown(wanted))),
             last_lines("the output", join(texts, "")));
    }
    for (const std::string& unwanted : expect_.absent) {
      if (const auto line = line_with(texts, unwanted)) {
        report(format("expect.absent: the output has \"{}\"", printable(shown(unwanted))),
               format("in the line: {}", line->substr(0, 400)));
      }
    }
  }

  void check_file(const std::string& path, const std::string& pattern) {
    auto bytes = layout_.reach.read(layout_.seen_path(path), SafeReader::Use::kResult,
                                    static_cast<size_t>(scenario_.limits.file_bytes));
    if (!bytes && bytes.error().error_number == ENOENT) {
      bytes.error().message = "there is no such file";
    }
    const auto regex = Regex::compile(pattern);
    if (!bytes || !regex) {
      report(format("expect.files: {}: {}", path, (bytes ? regex.error() : bytes.error()).message));
      return;
    }
    const std::string text = normalizer_.text(*bytes);
    if (regex->found_in(*bytes) || regex->found_in(text)) return;
    report(normalizer_.secrets_only(
               format("expect.files: {} does not match {}", path, printable(pattern))),
           last_lines("the file", text));
  }

  std::vector<Problem> problems;

 private:
  /// The capture is normalized, so a text is looked for as it would be stored.
  std::string shown(const std::string& text) const {
    return normalizer_.text(layout_.variables.expand(text));
  }

  std::optional<std::string> line_with(const std::vector<std::string>& texts,
                                       const std::string& written) const {
    for (const std::string& sought : {written, shown(written)}) {
      for (const std::string& text : texts) {
        const size_t at = text.find(sought);
        if (at == std::string::npos) continue;
        const size_t begin = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
        return text.substr(begin, text.find('\n', at) - begin);
      }
    }
    return std::nullopt;
  }

  void report(std::string summary, std::string detail = "") {
    problems.push_back({Status::kFailed, std::move(summary), std::move(detail), expect_.place});
  }

  const Scenario& scenario_;
  const Expectations& expect_;
  const RunLayout& layout_;
  const normalize::Normalizer& normalizer_;
};

}  // namespace

std::vector<Problem> check_expectations(const Scenario& scenario, const Capture& capture,
                                        const RunLayout& layout,
                                        const normalize::Normalizer& normalizer) {
  ExpectationCheck check(scenario, layout, normalizer);
  check.check_exit(capture);
  check.check_output(capture);
  for (const auto& [path, pattern] : scenario.expect.files) check.check_file(path, pattern);
  return std::move(check.problems);
}

}  // namespace retake::capture
