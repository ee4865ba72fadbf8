#pragma once

#include <set>
#include <string>
#include <vector>

#include "audit/change/names.h"
#include "audit/findings/rules.h"

namespace retake::audit {

/// A finding with what exceptions and comparisons go by. All of it is normalized.
struct AuditFinding : Finding {
  Name subject;      ///< Tells the findings of one rule apart.
  std::string path;  ///< As Place::path, where it concerns a file.
  std::string host;
  std::set<std::string> programs;  ///< Each that was behind it; "" for one that is not known.
  int rank = 0;                    ///< Within a rule, the lower is listed first.
};

/// With the rule's usual severity.
AuditFinding make_finding(const Rule& rule, const std::string& subject, std::string message);

/// The gravest first.
void sort_findings(std::vector<AuditFinding>& findings);
/// Past a number for each rule, one finding counts the rest.
std::vector<AuditFinding> abridged_findings(const std::vector<AuditFinding>& findings);

/// An interpreter is named with its script: "sh install.sh".
std::string program_name(const std::vector<std::string>& command);

}  // namespace retake::audit
