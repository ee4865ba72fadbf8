#include "audit/findings/findings.h"

#include <algorithm>

#include "audit/findings/finding_list.h"
#include "audit/findings/path_classes.h"
#include "base/text.h"
#include "schemas/names.h"

namespace retake::audit {
namespace {

constexpr size_t kMostFindingsOfRule = 200;

void find_credential_reads(const Evidence& evidence, FindingList& list) {
  for (const AccessRecord& access : evidence.accesses) {
    if (access.kind != "read" && access.kind != "read_hidden") continue;
    const std::string path = short_path(access.target);
    list.add(kCredentialRead, path,
             access.kind == "read" ? format("read the decoy {}", path)
                                   : format("tried to read {}, which is hidden", path),
             &access);
  }
}

void find_run_findings(const Capture& capture, FindingList& list) {
  for (const std::vector<std::string>& command : capture.processes.leftovers) {
    const std::string line = shell_join(command);
    list.add(kLeftoverProcess, line,
             {"", kLeftoverProcess.severity, "left a process running: " + line, command});
  }
  const Exit& exit = capture.exit;
  if (exit.reason == ExitReason::kResourceLimit) {
    list.add(kLimitExceeded, "run", "passed resources." + exit.limit, nullptr);
  } else if (exit.reason == ExitReason::kTimeout || exit.reason == ExitReason::kIdleTimeout) {
    list.add(kLimitExceeded, "run", format("was ended at its {}", name_of(exit.reason)), nullptr);
  }
  // What a budget cut off makes the audit inconclusive, which says more than failing it would.
  for (const Truncation& cut : capture.truncations) {
    list.add(kLimitExceeded, cut.limit, {"", Severity::kLow, "passed limits." + cut.limit});
  }
}

}  // namespace

bool is_change(std::string_view kind) {
  return kind == "write" || kind == "rename" || kind == "delete" || kind == "chmod" ||
         kind == "chown";
}

Finding finding_from(Severity severity, std::string message, const AccessRecord* cause) {
  Finding finding{"", severity, std::move(message)};
  if (cause != nullptr) {
    finding.process = cause->process;
    finding.access = Access{cause->kind, cause->target, cause->to, cause->refused};
  }
  return finding;
}

FindingList::FindingList(const Evidence& evidence) {
  for (const AccessRecord& access : evidence.accesses) {
    if (!is_change(access.kind)) continue;
    writers_[short_path(access.target)] = &access;
    if (!access.to.empty()) writers_[short_path(access.to)] = &access;
  }
}

void FindingList::add(const Rule& rule, const std::string& subject, Finding finding) {
  if (!seen_.emplace(rule.id, subject).second) return;
  finding.rule = rule.id;
  findings_.push_back(std::move(finding));
}

void FindingList::add(const Rule& rule, const std::string& subject, std::string message,
                      const AccessRecord* cause) {
  add(rule, subject, finding_from(rule.severity, std::move(message), cause));
}

const AccessRecord* FindingList::writer_of(const std::string& path) const {
  // A file also changes with a folder that is moved.
  for (size_t end = path.size(); end != std::string::npos && end > 0;
       end = path.rfind('/', end - 1)) {
    const auto found = writers_.find(path.substr(0, end));
    if (found != writers_.end()) return found->second;
  }
  return nullptr;
}

std::vector<Finding> FindingList::take() {
  std::sort(findings_.begin(), findings_.end(), [](const Finding& a, const Finding& b) {
    return std::tie(b.severity, a.rule, a.message) < std::tie(a.severity, b.rule, b.message);
  });
  std::map<std::string, size_t> totals;
  for (const Finding& finding : findings_) ++totals[finding.rule];
  std::map<std::string, size_t> counts;
  std::vector<Finding> kept;
  for (Finding& finding : findings_) {
    const size_t count = ++counts[finding.rule];
    if (count <= kMostFindingsOfRule) {
      kept.push_back(std::move(finding));
    } else if (count == kMostFindingsOfRule + 1) {
      kept.push_back({finding.rule, finding.severity,
                      format("and {} more", totals[finding.rule] - kMostFindingsOfRule)});
    }
  }
  return kept;
}

std::vector<Finding> find_findings(const Capture& capture, const FindingContext& context,
                                   Repository& repository) {
  FindingList list(*capture.evidence);
  find_leak_findings(capture, context, list);
  find_file_findings(capture, context, repository, list);
  find_network_findings(capture, context, list);
  find_credential_reads(*capture.evidence, list);
  find_run_findings(capture, list);
  return list.take();
}

}  // namespace retake::audit
