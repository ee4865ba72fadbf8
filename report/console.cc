#include "report/console.h"

#include <algorithm>

#include "base/text.h"
#include "report/escaping.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

struct OutcomeLook {
  std::string_view label;
  std::string_view sgr;
};

OutcomeLook look_of(Outcome outcome) {
  static constexpr OutcomeLook kLooks[kOutcomeCount] = {
      {"ok", "32"},        {"updated", "36"},   {"skipped", "33"},        {"FAIL", "1;31"},
      {"INVALID", "1;31"}, {"REFUSED", "1;35"}, {"INCONCLUSIVE", "1;33"}, {"not run", "33"}};
  return kLooks[static_cast<size_t>(outcome)];
}

std::string details_of_result(const ScenarioResult& result, std::string_view indent, bool color,
                              std::string_view colored_diff) {
  std::string out;
  for (const auto& problem : result.problems) out += problem_text(problem, indent, color);
  if (!result.diff.empty()) {
    out += colored_diff.empty() ? safe_lines(result.diff, indent) : std::string(colored_diff);
  }
  for (const auto& note : result.notes) out += safe_lines("note: " + note, indent);
  if (!result.rerun_command.empty()) out += safe_lines("rerun:  " + result.rerun_command, indent);
  if (!result.accept_command.empty()) out += safe_lines("accept: " + result.accept_command, indent);
  return out;
}

}  // namespace

std::string problem_text(const Problem& problem, std::string_view indent, bool color) {
  const std::string place = problem.place.file.empty() ? "" : to_string(problem.place) + ": ";
  std::string out = safe_lines(place + problem.summary, indent);
  out.pop_back();
  out = styled(out, "1", color) + '\n';
  if (!problem.detail.empty()) out += safe_lines(problem.detail, format("{}  ", indent));
  return out;
}

std::string result_line(const ScenarioResult& result, bool color) {
  constexpr size_t kOutcomeWidth = 7;
  const auto [label, sgr] = look_of(result.outcome);
  const std::string gap(1 + kOutcomeWidth - std::min(label.size(), kOutcomeWidth), ' ');
  const std::string reason = result.outcome == Outcome::kSkipped ? ": " + result.summary : "";
  return styled(label, sgr, color) + gap + safe_line(result.id() + reason) + '\n';
}

std::string result_details(const ScenarioResult& result) {
  return details_of_result(result, "", false, "");
}

std::string result_message(const ScenarioResult& result) {
  return (result.problems.empty() ? safe_line(result.summary) + '\n' : "") + result_details(result);
}

std::string result_section(const ScenarioResult& result, bool color,
                           std::string_view colored_diff) {
  const auto [label, sgr] = look_of(result.outcome);
  // A problem is its own summary.
  const std::string reason = result.problems.empty() ? ": " + result.summary : "";
  return format("{} {}\n{}", styled(label, sgr, color),
                styled(safe_line(result.id() + reason), "1", color),
                details_of_result(result, "  ", color, colored_diff));
}

std::string suite_summary(const SuiteResult& suite, bool color) {
  using enum Outcome;
  std::vector<std::string> parts;
  for (const Outcome outcome :
       {kFailed, kInvalid, kRefused, kInconclusive, kPassed, kUpdated, kSkipped, kNotRun}) {
    if (suite.count(outcome) == 0) continue;
    const auto text =
        format("{} {}", suite.count(outcome), replace_all(name_of(outcome), "_", " "));
    parts.push_back(styled(text, look_of(outcome).sgr, color));
  }
  std::string out = parts.empty() ? "no scenarios" : join(parts, ", ");
  if (suite.shard) out += format(" in shard {}/{}", suite.shard->index, suite.shard->count);
  return suite.interrupted ? out + " (interrupted)" : out;
}

}  // namespace retake::report
