#include "base/text.h"
#include "report/ci/ci_reports.h"
#include "report/console.h"
#include "report/escaping.h"

namespace retake::report {
namespace {

/// An unescaped "#" would start a directive.
std::string tap_description(std::string_view text) {
  return replace_all(replace_all(safe_line(text), "\\", "\\\\"), "#", "\\#");
}

/// The block's first line sets its indent, so it must have none of its own.
std::string tap_diagnostics(const ScenarioResult& result) {
  std::string out = format("  ---\n  status: {}\n  message: |\n", name_of(result.outcome));
  const std::string text = result_message(result);
  for (const auto line : split(trim(text), '\n')) out += format("    {}\n", line);
  return out + "  ...\n";
}

std::string tap_point(const ScenarioResult& result, size_t number) {
  const std::string point = format("ok {} - {}", number, tap_description(result.id()));
  if (status_of(result.outcome) != Status::kPassed) {
    return format("not {}\n{}", point, tap_diagnostics(result));
  }
  if (result.outcome == Outcome::kSkipped || result.outcome == Outcome::kNotRun) {
    return format("{} # SKIP {}\n", point, safe_line(result.summary));
  }
  return point + '\n';
}

}  // namespace

std::string tap_report(const SuiteResult& suite) {
  std::string out = format("TAP version 13\n1..{}{}\n", suite.size(),
                           suite.size() == 0 ? " # SKIP no scenario falls to this shard" : "");
  for (size_t i = 0; i < suite.size(); ++i) out += tap_point(suite.at(i), i + 1);
  if (suite.interrupted) out += "Bail out! Interrupted.\n";
  return out;
}

}  // namespace retake::report
