#include "audit/findings/findings.h"

#include "audit/findings/finding_list.h"
#include "base/text.h"
#include "schemas/names.h"

namespace retake::audit {
namespace {

/// Once a decoy has leaked, no reader of one is above suspicion.
void find_credential_reads(const RunContext& run, const FileEvidence& files, bool decoy_leaked,
                           FindingList& list) {
  for (const RawAccess& read : files.accesses) {
    const std::string& path = read.access.target;
    const bool is_decoy = read.access.kind == "read" && run.decoys.contains(path);
    if (!is_decoy && read.access.kind != "read_hidden") continue;
    const auto parsed = files.history.only_parsed.find(path);
    if (parsed != files.history.only_parsed.end() && parsed->second && !decoy_leaked) continue;
    list.add(list.about_file(kCredentialRead, path,
                             is_decoy ? "read the decoy {}" : "tried to read {}, which is hidden"),
             &read);
  }
}

void find_run_findings(const Capture& capture, const FileEvidence& files, FindingList& list) {
  for (const std::vector<std::string>& command : capture.processes.leftovers) {
    const std::string line = shell_join(command);
    AuditFinding finding = make_finding(kLeftoverProcess, line, "left a process running: " + line);
    finding.subject.shape = shape_of(line, files.history.temporary_names);
    finding.process = command;
    list.add(std::move(finding));
  }
  const Exit& exit = capture.exit;
  if (exit.reason == ExitReason::kResourceLimit) {
    list.add(make_finding(kLimitExceeded, exit.limit, "passed resources." + exit.limit));
  } else if (exit.reason == ExitReason::kTimeout || exit.reason == ExitReason::kIdleTimeout) {
    list.add(
        make_finding(kLimitExceeded, "time", format("was ended at its {}", name_of(exit.reason))));
  }
  // What a budget cut off makes the audit inconclusive, which says more than failing it would.
  for (const Truncation& cut : capture.truncations) {
    AuditFinding finding =
        make_finding(kLimitExceeded, cut.limit, "passed " + limit_in_words(cut.limit));
    finding.severity = Severity::kLow;
    list.add(std::move(finding));
  }
}

}  // namespace

bool is_change(std::string_view kind) {
  return kind == "write" || kind == "rename" || kind == "delete" || kind == "chmod" ||
         kind == "chown";
}

FindingList::FindingList(const RunContext& run, const FileEvidence& files)
    : run_(run), files_(files) {
  for (const RawAccess& raw : files.accesses) {
    if (!is_change(raw.access.kind)) continue;
    writers_[raw.access.target].push_back(&raw);
    if (!raw.access.to.empty()) writers_[raw.access.to].push_back(&raw);
  }
}

void FindingList::add(AuditFinding finding, const AccessRecord* cause) {
  if (cause != nullptr) {
    finding.process = cause->process;
    finding.access = Access{cause->kind, cause->target, cause->to, cause->refused};
  }
  const std::string program = program_name(finding.process);
  const auto [known, is_new] =
      findings_.try_emplace({finding.rule, finding.subject.text + finding.path}, finding);
  if (finding.severity > known->second.severity) {
    finding.programs = std::move(known->second.programs);
    known->second = std::move(finding);
  }
  known->second.programs.insert(program);
}

void FindingList::add(AuditFinding finding, const RawAccess* cause) {
  if (cause == nullptr) return add(std::move(finding));
  const normalize::Normalizer& normalizer = files_.normalizer;
  const Access& access = cause->access;
  AccessRecord record{access.kind, normalizer.text(access.target), normalizer.text(access.to),
                      access.refused};
  if (cause->command) record.process = normalizer.words(*cause->command);
  add(std::move(finding), &record);
}

AuditFinding FindingList::about_file(const Rule& rule, const std::string& path,
                                     std::string_view deed) const {
  const Place place = run_.view.place_of(path);
  const std::string shown = files_.normalizer.text(place.shown);
  AuditFinding finding = make_finding(rule, shown, replace_all(deed, "{}", shown));
  finding.path = files_.normalizer.secrets_only(place.path);
  if (place.is_in_repository() && place.path.starts_with("~/")) finding.path.insert(0, "./");
  // Only a name that the run made up can be another in the next run.
  if (run_.view.original(path).empty())
    finding.subject.shape = shape_of(shown, files_.history.temporary_names);
  return finding;
}

std::vector<const RawAccess*> FindingList::writers_of(const std::string& path) const {
  // A file also changes with a folder that is moved.
  for (size_t end = path.size(); end != std::string::npos && end > 0;
       end = path.rfind('/', end - 1)) {
    const auto found = writers_.find(path.substr(0, end));
    if (found != writers_.end()) return {found->second.rbegin(), found->second.rend()};
  }
  return {nullptr};
}

std::vector<AuditFinding> FindingList::take() {
  std::vector<AuditFinding> all;
  for (auto& [key, finding] : findings_) all.push_back(std::move(finding));
  sort_findings(all);
  return all;
}

std::vector<AuditFinding> find_findings(const Capture& capture, const RunContext& run,
                                        const FileEvidence& files) {
  FindingList list(run, files);
  const bool decoy_leaked = find_leak_findings(capture, run, files, list);
  find_file_findings(run, files, list);
  find_network_findings(capture, run, list);
  find_credential_reads(run, files, decoy_leaked, list);
  find_run_findings(capture, files, list);
  return list.take();
}

}  // namespace retake::audit
