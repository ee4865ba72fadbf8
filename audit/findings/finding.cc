#include "audit/findings/finding.h"

#include <algorithm>
#include <map>

#include "base/path.h"
#include "base/text.h"

namespace retake::audit {

AuditFinding make_finding(const Rule& rule, const std::string& subject, std::string message) {
  return {{std::string(rule.id), rule.severity, std::move(message)}, {subject, subject}};
}

void sort_findings(std::vector<AuditFinding>& findings) {
  std::sort(findings.begin(), findings.end(), [](const AuditFinding& a, const AuditFinding& b) {
    return std::tie(b.severity, a.rule, a.rank, a.message) <
           std::tie(a.severity, b.rule, b.rank, b.message);
  });
}

std::vector<AuditFinding> abridged_findings(const std::vector<AuditFinding>& findings) {
  constexpr size_t kMostOfRule = 200;
  std::map<std::string, size_t> totals;
  for (const Finding& finding : findings) ++totals[finding.rule];
  std::map<std::string, size_t> counts;
  std::vector<AuditFinding> kept;
  for (const AuditFinding& finding : findings) {
    const size_t count = ++counts[finding.rule];
    if (count <= kMostOfRule) {
      kept.push_back(finding);
    } else if (count == kMostOfRule + 1) {
      kept.push_back({{finding.rule, finding.severity,
                       format("and {} more", totals[finding.rule] - kMostOfRule)}});
    }
  }
  return kept;
}

std::string program_name(const std::vector<std::string>& command) {
  if (command.empty()) return "";
  const std::string name(base_name(command[0]));
  const bool interprets =
      contains(" sh bash dash node perl ruby ", " " + name + " ") || name.starts_with("python");
  const bool has_script = interprets && command.size() > 1 && !command[1].starts_with('-');
  return has_script ? format("{} {}", name, base_name(command[1])) : name;
}

}  // namespace retake::audit
