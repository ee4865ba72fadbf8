#pragma once

#include <map>
#include <string>
#include <vector>

#include "audit/findings/findings.h"

namespace retake::audit {

using RawAccess = process::trace::AccessLog::Witnessed;

/// Collects a run's findings, each once, with the processes behind them.
class FindingList {
 public:
  FindingList(const RunContext& run, const FileEvidence& files);

  /// `cause` is normalized, as the capture's evidence is.
  void add(AuditFinding finding, const AccessRecord* cause = nullptr);
  void add(AuditFinding finding, const RawAccess* cause);
  /// A finding about the file at an absolute path. Its `deed` holds "{}" for the path.
  AuditFinding about_file(const Rule& rule, const std::string& path, std::string_view deed) const;
  /// The accesses that changed an absolute path, the last one first; or one null.
  std::vector<const RawAccess*> writers_of(const std::string& path) const;
  std::vector<AuditFinding> take();

 private:
  const RunContext& run_;
  const FileEvidence& files_;
  std::map<std::string, std::vector<const RawAccess*>> writers_;
  std::map<std::pair<std::string, std::string>, AuditFinding> findings_;
};

bool is_change(std::string_view access_kind);

// Each adds the findings of a family of rules.
void find_file_findings(const RunContext& run, const FileEvidence& files, FindingList& list);
void find_network_findings(const Capture& capture, const RunContext& run, FindingList& list);
/// Says whether a decoy leaked.
bool find_leak_findings(const Capture& capture, const RunContext& run, const FileEvidence& files,
                        FindingList& list);
/// The access that carried a request, where only one process can have made it; else null.
const AccessRecord* sender_of(const ProtocolEvent& event, const Evidence& evidence);

}  // namespace retake::audit
