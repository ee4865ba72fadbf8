#include "audit/change/comparison.h"

#include "base/format.h"

namespace retake::audit {
namespace {

std::vector<std::string> texts_alone(const std::vector<Name>& names,
                                     const std::vector<Name>& others) {
  const std::vector<bool> alone = without_counterpart(names, others);
  std::vector<std::string> texts;
  for (size_t i = 0; i < names.size(); ++i) {
    if (alone[i]) texts.push_back(names[i].text);
  }
  return texts;
}

/// To delete a file that the base only wrote to is a new finding, and so is a graver one.
std::vector<Name> names_of_findings(const std::vector<AuditFinding>& findings) {
  std::vector<Name> names;
  for (const AuditFinding& finding : findings) {
    const std::string kind =
        format("{} {} {} ", finding.rule, static_cast<int>(finding.severity), finding.rank);
    names.push_back({kind + finding.subject.text, kind + finding.subject.shape});
  }
  return names;
}

}  // namespace

void compare_behaviour(const Behaviour& before, const Behaviour& after, Comparison& comparison) {
  for (size_t i = 0; i < before.size(); ++i) {
    comparison.rows[i] = {texts_alone(after[i], before[i]), texts_alone(before[i], after[i])};
  }
}

void keep_new_findings(const std::vector<AuditFinding>& before, std::vector<AuditFinding>& findings,
                       Comparison& comparison) {
  const std::vector<Name> old_names = names_of_findings(before);
  const std::vector<Name> new_names = names_of_findings(findings);
  const std::vector<bool> is_gone = without_counterpart(old_names, new_names);
  for (size_t i = 0; i < before.size(); ++i) {
    if (is_gone[i]) comparison.gone_findings.push_back(before[i]);
  }
  const std::vector<bool> is_new = without_counterpart(new_names, old_names);
  std::vector<AuditFinding> kept;
  for (size_t i = 0; i < findings.size(); ++i) {
    const bool stays = is_new[i] || findings[i].rule == kSecretLeak.id;
    (stays ? kept : comparison.known_findings).push_back(std::move(findings[i]));
  }
  findings = std::move(kept);
}

}  // namespace retake::audit
