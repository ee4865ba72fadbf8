#include "capture/expectations.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/regex.h"
#include "base/text.h"
#include "capture/json_subset.h"
#include "schemas/enum_names.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

using Source = OutputText::Source;

constexpr size_t kLinesShown = 20;

OutputText text_of(const std::vector<Line>& lines, bool is_earlier = false) {
  OutputText all{.is_earlier = is_earlier};
  for (const Line& line : lines) all.text.append(line.text) += '\n';
  return all;
}

std::vector<OutputText> shown_texts(const Capture& capture) {
  std::vector<OutputText> texts;
  const auto add = [&](const std::optional<TerminalCapture>& terminal, const Streams& streams) {
    texts.push_back({Source::kStdout, join(streams.out, "\n")});
    texts.push_back({Source::kStderr, join(streams.err, "\n")});
    if (!terminal) return;
    texts.push_back(text_of(terminal->transcript));
    for (const Screen& screen : terminal->screens) texts.push_back(text_of(screen.lines));
    for (const Screen& screen : terminal->steps) texts.push_back(text_of(screen.lines, true));
    texts.push_back(text_of(terminal->erased, true));
    texts.push_back({.text = join(terminal->written, "\n"), .is_earlier = true});
  };
  add(capture.terminal, capture.streams.value_or(Streams()));
  for (const ProgramCapture& program : capture.programs)
    add(program.terminal, program.streams.value_or(Streams()));
  for (const CommandCapture& command : capture.commands) add(command.terminal, command.streams);
  return texts;
}

/// An OutputText without a copy of its text, which may be long.
struct TextView {
  Source source = Source::kTerminal;
  std::string_view text;
  bool is_earlier = false;
};
using TextViews = std::vector<TextView>;

TextViews views_of_texts(const std::vector<OutputText>& texts, std::optional<Source> only = {}) {
  TextViews views;
  for (const OutputText& one : texts) {
    if (!only || one.source == *only) views.push_back({one.source, one.text, one.is_earlier});
  }
  return views;
}

std::string all_of_texts(const TextViews& texts) {
  std::string all;
  for (const TextView& one : texts) all += one.is_earlier ? "" : one.text;
  return all;
}

std::string how_it_ended(const Exit& exit) {
  if (exit.code || exit.signal)
    return format("it {}{}", exit.signal ? "was " : "", exit_words(exit));
  return format("retake ended it ({})", name_of(exit.reason));
}

class ExpectationCheck {
 public:
  ExpectationCheck(const Checks& checks, const CheckedOutput& output, const RunLayout& layout,
                   const normalize::Normalizer& normalizer)
      : checks_(checks), output_(output), layout_(layout), normalizer_(normalizer) {}

  void check_exit() {
    const auto differs = [&](std::string_view key, const std::string& wanted) {
      report(format("expect.{} is {}, but {}", key, wanted, how_it_ended(output_.exit)),
             last_lines("the output", all_of_texts(views_of_texts(output_.normalized))));
    };
    if (checks_.exit_code && checks_.exit_code != output_.exit.code)
      differs("exit_code", std::to_string(*checks_.exit_code));
    if (checks_.signal && checks_.signal != output_.exit.signal)
      differs("signal", signal_name(*checks_.signal));
  }

  /// `key` is the way to the checks, and `name` what messages call their text.
  void check_text(const TextChecks& checks, std::optional<Source> only, std::string_view key,
                  std::string_view name) {
    if (checks.empty()) return;
    const TextViews texts = views_of_texts(output_.normalized, only);
    TextViews both = views_of_texts(output_.raw, only);
    if (!checks.regexes.empty() || !checks.json.is_null())
      both.insert(both.end(), texts.begin(), texts.end());
    // Past a cut, what is missing may have been printed.
    const auto missing = [&](const std::string& summary) {
      if (!output_.cut)
        report(format("{}.{}", key, summary), last_lines(name, all_of_texts(texts)));
    };
    for (const std::string& wanted : checks.contains) {
      if (!line_with(texts, wanted))
        missing(format("contains: {} lacks \"{}\"", name, printable(shown(wanted))));
    }
    for (const std::string& unwanted : checks.absent) {
      if (const auto line = line_with(texts, unwanted)) {
        report(format("{}.absent: {} has \"{}\"", key, name, printable(shown(unwanted))),
               format("in the line: {}", line->substr(0, 400)));
      }
    }
    for (const std::string& pattern : checks.regexes) {
      if (!matches(pattern, both))
        missing(format("regex: {} does not match {}", name, printable(pattern)));
    }
    if (checks.json.is_null()) return;
    if (const std::string why = json_mismatch(checks.json, both, only); !why.empty())
      missing(format("json: in {}, {}", name, why));
  }

  void check_file(const std::string& path, const std::string& pattern, const Limits& limits) {
    auto bytes = layout_.reach.read(layout_.seen_path(path), SafeReader::Use::kResult,
                                    static_cast<size_t>(limits.file_bytes));
    if (!bytes) {
      return report(format(
          "expect.files: {}: {}", path,
          bytes.error().error_number == ENOENT ? "there is no such file" : bytes.error().message));
    }
    const std::string text = normalizer_.text(*bytes);
    if (matches(pattern, {{.text = *bytes}, {.text = text}})) return;
    report(format("expect.files: {} does not match {}", path, printable(pattern)),
           last_lines("the file", text));
  }

  std::vector<Problem> problems;

 private:
  /// The capture is normalized, so a text is looked for as it would be stored.
  std::string shown(const std::string& text) const {
    return normalizer_.text(layout_.variables.expand(text));
  }

  std::optional<std::string> line_with(const TextViews& texts, const std::string& written) const {
    for (const std::string& sought : {written, shown(written)}) {
      for (const TextView& one : texts) {
        const std::string_view text = one.text;
        const size_t at = text.find(sought);
        if (at == std::string::npos) continue;
        const size_t begin = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
        return std::string(text.substr(begin, text.find('\n', at) - begin));
      }
    }
    return std::nullopt;
  }

  bool matches(const std::string& pattern, const TextViews& texts) const {
    const auto regex = Regex::compile(expand_in_regex(layout_.variables, pattern));
    // A stream that had no output is no empty line, unless that is all there is.
    const bool has_text = std::any_of(texts.begin(), texts.end(),
                                      [](const TextView& one) { return !one.text.empty(); });
    return regex && std::any_of(texts.begin(), texts.end(), [&](const TextView& one) {
             return (!one.text.empty() || !has_text) && regex->found_in(one.text);
           });
  }

  /// Empty where one of the texts fits. Standard error counts only where it was asked for.
  std::string json_mismatch(const Json& wanted, const TextViews& texts,
                            std::optional<Source> only) const {
    std::string why;
    for (const TextView& one : texts) {
      if (one.is_earlier || (one.source == Source::kStderr && !only)) continue;
      const auto actual = parse_json(one.text, {.max_depth = 1000});
      if (!actual) continue;
      std::string mismatch = first_json_mismatch(wanted, *actual, layout_.variables);
      if (mismatch.empty()) return "";
      if (why.empty()) why = normalizer_.text(mismatch);
    }
    return why.empty() ? "there is no JSON value that stands alone" : why;
  }

  void report(const std::string& summary, std::string detail = "") {
    problems.push_back(
        {Status::kFailed, normalizer_.secrets_only(summary), std::move(detail), checks_.place});
  }

  const Checks& checks_;
  const CheckedOutput& output_;
  const RunLayout& layout_;
  const normalize::Normalizer& normalizer_;
};

}  // namespace

std::string last_lines(std::string_view title, std::string_view text) {
  if (trim(text).empty()) return format("{} is empty", title);
  text = trim(text);
  size_t before = text.size();
  for (size_t line = 0; line < kLinesShown && before != std::string_view::npos; ++line)
    before = text.substr(0, before).rfind('\n');
  std::string shown = format("{}{}:", before != std::string_view::npos ? "the end of " : "", title);
  for (const std::string_view line : split(text.substr(before + 1), '\n'))
    shown += format("\n  {}", line.substr(0, 400));
  return shown;
}

std::vector<Problem> run_checks(const Checks& checks, const CheckedOutput& output,
                                const Limits& limits, const RunLayout& layout,
                                const normalize::Normalizer& normalizer) {
  ExpectationCheck check(checks, output, layout, normalizer);
  check.check_exit();
  check.check_text(checks, std::nullopt, "expect", "the output");
  check.check_text(checks.out, Source::kStdout, "expect.stdout", "stdout");
  check.check_text(checks.err, Source::kStderr, "expect.stderr", "stderr");
  for (const auto& [path, pattern] : checks.files) check.check_file(path, pattern, limits);
  return std::move(check.problems);
}

std::vector<OutputText> raw_texts_for(const Checks& checks, const Observation& observation) {
  std::vector<OutputText> texts;
  const auto looks = [](const TextChecks& some) {
    return !some.regexes.empty() || !some.json.is_null();
  };
  for (const ObservedOutput* output : observation.outputs()) {
    if (!output->drawn.empty()) texts.push_back({.text = output->drawn, .is_earlier = true});
  }
  if (!looks(checks) && !looks(checks.out) && !looks(checks.err)) return texts;
  for (const ObservedOutput* output : observation.outputs()) {
    texts.insert(texts.end(),
                 {{Source::kStdout, output->out},
                  {Source::kStderr, output->err},
                  {.text = output->on_terminal ? output->transcript.text + "\n" : ""}});
    for (const ScreenShot& shot : output->screens) texts.push_back(text_of(shot.raw.screen.lines));
  }
  return texts;
}

std::vector<Problem> check_expectations(const Scenario& scenario, const Capture& capture,
                                        const std::vector<OutputText>& raw, const RunLayout& layout,
                                        const normalize::Normalizer& normalizer) {
  const Expectations& expect = scenario.expect;
  const bool differs = expect.reason && expect.reason != capture.exit.reason;
  const bool may_show = differs || !expect.empty() || !expect.out.empty() || !expect.err.empty() ||
                        (expect.exit_code && expect.exit_code != capture.exit.code) ||
                        expect.signal;
  const bool cut =
      std::any_of(capture.truncations.begin(), capture.truncations.end(),
                  [](const Truncation& one) { return one.dimension == Dimension::kTerminal; });
  CheckedOutput output{capture.exit, may_show ? shown_texts(capture) : std::vector<OutputText>(),
                       raw, cut};
  for (const OutputText& one : raw) {
    if (one.is_earlier) output.normalized.push_back({one.source, normalizer.text(one.text), true});
  }
  std::vector<Problem> problems = run_checks(expect, output, scenario.limits, layout, normalizer);
  if (differs) {
    problems.insert(
        problems.begin(),
        {Status::kFailed,
         format("expect.reason is {}, but {}", name_of(*expect.reason), how_it_ended(capture.exit)),
         last_lines("the output", all_of_texts(views_of_texts(output.normalized))), expect.place});
  }
  return problems;
}

}  // namespace retake::capture
