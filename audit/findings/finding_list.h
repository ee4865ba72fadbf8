#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "audit/findings/findings.h"
#include "audit/findings/rules.h"

namespace retake::audit {

/// Collects findings, each once, with the process behind them.
class FindingList {
 public:
  explicit FindingList(const Evidence& evidence);

  /// `subject` tells findings of one rule apart.
  void add(const Rule& rule, const std::string& subject, Finding finding);
  /// With the rule's usual severity.
  void add(const Rule& rule, const std::string& subject, std::string message,
           const AccessRecord* cause);
  /// The last access that changed a path, given in the spelling of short_path; or null.
  const AccessRecord* writer_of(const std::string& path) const;
  /// Past a number for each rule, one finding counts the rest.
  std::vector<Finding> take();

 private:
  std::map<std::string, const AccessRecord*> writers_;
  std::set<std::pair<std::string_view, std::string>> seen_;
  std::vector<Finding> findings_;
};

Finding finding_from(Severity severity, std::string message, const AccessRecord* cause);
bool is_change(std::string_view access_kind);

// Each adds the findings of a family of rules.
void find_file_findings(const Capture& capture, const FindingContext& context,
                        Repository& repository, FindingList& list);
void find_network_findings(const Capture& capture, const FindingContext& context,
                           FindingList& list);
void find_leak_findings(const Capture& capture, const FindingContext& context, FindingList& list);
/// The access that carried a request, where only one process can have made it; else null.
const AccessRecord* sender_of(const ProtocolEvent& event, const Evidence& evidence);

}  // namespace retake::audit
