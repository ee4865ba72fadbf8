#include "cli/suite/text_test.h"

#include <algorithm>

#include "base/text.h"
#include "compare/line_diff.h"
#include "schemas/document/checker.h"
#include "schemas/tables.h"

namespace retake::cli {
namespace {

std::vector<compare::LineView> line_views_of(const std::vector<std::string>& lines) {
  std::vector<compare::LineView> views;
  for (std::string_view line : lines) {
    if (line.ends_with('\n')) line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
    views.push_back({line});
  }
  return views;
}

compare::Comparison changes_between(const std::string& path, const std::vector<std::string>& old,
                                    const std::vector<std::string>& updated) {
  auto hunks = compare::diff_lines(line_views_of(old), line_views_of(updated));
  compare::Comparison changes;
  changes.verdict = changes.dimensions[static_cast<size_t>(Dimension::kTerminal)] =
      compare::Verdict::kChanged;
  if (!hunks.empty()) changes.differences.push_back({.place = path, .hunks = std::move(hunks)});
  return changes;
}

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

struct PinsComment {
  std::string_view start;
  std::string_view end;
};

PinsComment pins_comment_of(const TextTest& test) {
  return test.format == TextFormat::kCram ? PinsComment{"# retake: pins ", ""}
                                          : PinsComment{"<!-- retake: pins ", " -->"};
}

/// The file's size in lines, where it has none.
size_t find_pins_comment(const TextTest& test, const std::vector<std::string>& lines) {
  const auto is_comment = [&](std::string_view line) {
    if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
    return line.starts_with(pins_comment_of(test).start);
  };
  // Further down it could be an example, or a command's output.
  const auto end =
      lines.begin() + std::min(lines.size(), test.commands.empty() ? 0 : test.commands[0].line);
  const auto found = std::find_if(lines.begin(), end, is_comment);
  return found == end ? lines.size() : found - lines.begin();
}

}  // namespace

Result<TextResult> judge_text_test(const Scenario& scenario, const Capture& capture) {
  const std::string& path = scenario.origin.path;
  RETAKE_ASSIGN(const TextTest test, read_text_test(path));
  if (test.sha256 != scenario.origin.sha256) {
    return fail(Status::kInconclusive, "{} changed while it ran", path);
  }
  TextResult result{test.format == TextFormat::kCram ? compare::judge_cram(test, capture)
                                                     : compare::judge_page(test, capture)};
  if (result.outcome.skipped) return result;
  result.outcome.updated = with_pins_comment(test, result.outcome.updated, capture.pins);
  if (!result.outcome.matches) {
    result.changes = changes_between(path, test.lines, lines_with_endings(result.outcome.updated));
    if (test.format == TextFormat::kCram && test.lines[0].ends_with("\r\n")) {
      result.changes.limitations.emplace_back(
          "the file's lines end in CR LF, and as in cram the CR is part of each command; save it "
          "with LF");
    }
  }
  return result;
}

Result<compare::Comparison> compare_text_runs(const Scenario& scenario, const Capture& a,
                                              const Capture& b) {
  Capture pinned_alike = b;
  pinned_alike.pins = a.pins;
  RETAKE_ASSIGN(const TextResult first, judge_text_test(scenario, a));
  RETAKE_ASSIGN(const TextResult second, judge_text_test(scenario, pinned_alike));
  return changes_between(scenario.origin.path, lines_with_endings(first.outcome.updated),
                         lines_with_endings(second.outcome.updated));
}

Result<Pins> pins_of_text(const TextTest& test, const std::string& path) {
  const size_t index = find_pins_comment(test, test.lines);
  if (index == test.lines.size()) return Pins();
  const PinsComment comment = pins_comment_of(test);
  std::string_view line = trim(test.lines[index]);
  const size_t column = line.find(comment.start) + comment.start.size();
  if (line.ends_with(comment.end)) line.remove_suffix(comment.end.size());
  // Blanks in place of the rest give each message its place in the file.
  Checker checker;
  std::optional<Json> keys =
      checker.parse(path, format("{}{}{}", std::string(index, '\n'), std::string(column, ' '),
                                 line.substr(std::min(column, line.size()))));
  if (keys) checker.check(*keys, kPinsShape, "pins");
  if (checker.failed()) return fail(to_error(checker.take_problems()));
  return pins_from(*keys);
}

std::string with_pins_comment(const TextTest& test, const std::string& text, const Pins& pins) {
  if (const auto written = pins_of_text(test, ""); written && *written == pins) return text;
  const size_t mark = text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0;
  std::vector<std::string> lines = lines_with_endings(text.substr(mark));
  size_t index = find_pins_comment(test, lines);
  if (index < lines.size()) {
    lines.erase(lines.begin() + index);
  } else if (!test.front_matter.empty()) {
    index = lines_with_endings(test.front_matter).size() + 1;
  } else {
    index = text.starts_with("#!") ? 1 : 0;
  }
  if (!pins.empty()) {
    const PinsComment comment = pins_comment_of(test);
    lines.insert(lines.begin() + index,
                 format("{}{}{}{}", comment.start, to_json(keys_of(pins)), comment.end,
                        !lines.empty() && lines[0].ends_with("\r\n") ? "\r\n" : "\n"));
  }
  return text.substr(0, mark) + join(lines, "");
}

}  // namespace retake::cli
