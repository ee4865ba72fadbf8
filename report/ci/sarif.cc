#include "report/ci/sarif.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/version.h"
#include "schemas/enum_names.h"

namespace retake::report {
namespace {

std::string_view sarif_level(Finding::Severity severity) {
  if (severity >= Finding::Severity::kHigh) return "error";
  return severity == Finding::Severity::kMedium ? "warning" : "note";
}

/// Square brackets would make a link, and braces a placeholder.
Json sarif_message(std::string_view text) {
  std::string plain;
  for (const char c : printable(text)) {
    if (c == '[' || c == ']' || c == '\\') plain += '\\';
    if (c == '{' || c == '}') plain += c;
    plain += c;
  }
  return Json::object({{"text", plain}});
}

Json sarif_rule(const audit::Rule& rule) {
  constexpr std::string_view kScores[] = {"0.0", "2.0", "5.0", "8.0", "9.5"};
  return Json::object(
      {{"id", rule.id},
       {"shortDescription", sarif_message(rule.meaning)},
       {"fullDescription", sarif_message(format("{} {}", rule.meaning, rule.advice))},
       {"help", sarif_message(rule.advice)},
       {"defaultConfiguration", Json::object({{"level", sarif_level(rule.severity)}})},
       {"properties",
        Json::object({{"tags", Json::array({"security"})},
                      {"security-severity", kScores[static_cast<size_t>(rule.severity)]}})}});
}

std::string file_of_finding(const audit::AuditFinding& finding, const std::string& entry_point) {
  const std::string& path = finding.path;
  return path.empty() || path.starts_with('/') || path.starts_with("~/") ? entry_point : path;
}

Json sarif_result(const audit::AuditFinding& finding, const std::string& entry_point) {
  const auto* rule = std::find_if(std::begin(audit::kRules), std::end(audit::kRules),
                                  [&](const audit::Rule& one) { return one.id == finding.rule; });
  const std::string uri =
      replace_all(url_encode(file_of_finding(finding, entry_point)), "%2F", "/");
  const Json place = Json::object({{"artifactLocation", Json::object({{"uri", uri}})},
                                   {"region", Json::object({{"startLine", 1}})}});
  const std::string by = finding.process.empty() ? "" : ", by " + shell_join(finding.process);
  return Json::object(
      {{"ruleId", finding.rule},
       {"ruleIndex", rule - std::begin(audit::kRules)},
       {"level", sarif_level(finding.severity)},
       {"message", sarif_message(finding.message + by.substr(0, 400))},
       {"locations", Json::array({Json::object({{"physicalLocation", place}})})},
       {"partialFingerprints",
        Json::object({{"finding/v1", sha256_hex(finding.rule + "\n" + finding.message)}})},
       {"properties", Json::object({{"severity", name_of(finding.severity)}})}});
}

}  // namespace

std::string audit_sarif(const audit::Summary& summary, const std::string& entry_point) {
  Json driver = Json::object({{"name", "retake"}, {"version", kVersion}});
  Json& rules = driver.set("rules", Json::array());
  for (const audit::Rule& rule : audit::kRules) rules.push(sarif_rule(rule));
  Json results = Json::array();
  for (const audit::AuditFinding& finding : audit::abridged_findings(summary.findings)) {
    results.push(sarif_result(finding, entry_point));
  }
  const Json invocation =
      Json::object({{"executionSuccessful", summary.verdict != audit::Verdict::kError},
                    {"properties", Json::object({{"status", audit::name_of(summary.verdict)},
                                                 {"reason", printable(summary.reason)}})}});
  const Json run = Json::object({{"tool", Json::object({{"driver", std::move(driver)}})},
                                 {"invocations", Json::array({invocation})},
                                 {"results", std::move(results)}});
  return to_pretty_json(Json::object({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                                      {"version", "2.1.0"},
                                      {"runs", Json::array({run})}}));
}

}  // namespace retake::report
