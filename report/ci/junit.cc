#include <ctime>

#include "base/os/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "report/ci/ci_reports.h"
#include "report/console.h"
#include "report/escaping.h"

namespace retake::report {
namespace {

std::string junit_attribute(std::string_view text) { return markup_text(safe_line(text)); }

std::string junit_seconds(std::int64_t microseconds) {
  return format("{}.{:03}", microseconds / 1'000'000, microseconds / 1000 % 1000);
}

std::string junit_case_body(const ScenarioResult& result) {
  const std::string message = junit_attribute(result.summary);
  if (result.outcome == Outcome::kSkipped || result.outcome == Outcome::kNotRun) {
    return format("      <skipped message=\"{}\"/>\n", message);
  }
  const std::string details = markup_text(result_details(result));
  if (status_of(result.outcome) == Status::kPassed) {
    return details.empty() ? "" : format("      <system-out>{}</system-out>\n", details);
  }
  return format("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
                result.outcome == Outcome::kFailed ? "failure" : "error", name_of(result.outcome),
                message, details);
}

std::string junit_case(const ScenarioResult& result) {
  const std::string folder = parent_path(result.path);
  const std::string start =
      format(R"(    <testcase name="{}" classname="{}" file="{}" time="{}")",
             junit_attribute(result.id()), folder == "." ? "retake" : junit_attribute(folder),
             junit_attribute(result.path), junit_seconds(result.duration_us));
  const std::string body = junit_case_body(result);
  return body.empty() ? start + "/>\n" : format("{}>\n{}    </testcase>\n", start, body);
}

}  // namespace

std::string junit_report(const SuiteResult& suite) {
  const std::string totals =
      format(R"(name="retake" tests="{}" failures="{}" errors="{}" time="{}")", suite.size(),
             suite.count(Outcome::kFailed),
             suite.count(Outcome::kInvalid) + suite.count(Outcome::kRefused) +
                 suite.count(Outcome::kInconclusive),
             junit_seconds(suite.duration_us));
  std::string out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  out += format("<testsuites {0}>\n  <testsuite {0} skipped=\"{1}\" timestamp=\"{2}\">\n", totals,
                suite.count(Outcome::kSkipped) + suite.count(Outcome::kNotRun),
                utc_text(suite.started_at));
  for (size_t i = 0; i < suite.size(); ++i) out += junit_case(suite.at(i));
  return out + "  </testsuite>\n</testsuites>\n";
}

}  // namespace retake::report
