#include "cli/suite/text_test.h"

#include "compare/line_diff.h"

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

}  // namespace

Result<TextResult> judge_text_test(const Scenario& scenario, const Capture& capture) {
  const std::string& path = scenario.origin.path;
  RETAKE_ASSIGN(const TextTest test, read_text_test(path));
  if (test.sha256 != scenario.origin.sha256) {
    return fail(Status::kInconclusive, "{} changed while it ran", path);
  }
  TextResult result{test.format == TextFormat::kCram ? compare::judge_cram(test, capture)
                                                     : compare::judge_page(test, capture)};
  if (result.outcome.matches) return result;
  const std::vector<std::string> updated = lines_with_endings(result.outcome.updated);
  auto hunks = compare::diff_lines(line_views_of(test.lines), line_views_of(updated));
  compare::Comparison& changes = result.changes;
  changes.verdict = changes.dimensions[static_cast<size_t>(Dimension::kTerminal)] =
      compare::Verdict::kChanged;
  if (!hunks.empty()) changes.differences.push_back({.place = path, .hunks = std::move(hunks)});
  return result;
}

}  // namespace retake::cli
