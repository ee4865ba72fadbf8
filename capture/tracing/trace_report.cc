#include "capture/tracing/trace_report.h"

#include <sys/wait.h>

#include <algorithm>
#include <tuple>

#include "capture/tracing/attempts.h"
#include "normalize/normalizer.h"

namespace retake::capture {
namespace {

namespace trace = process::trace;

/// The default of `limits.processes` is made for samples. A tree must hold an ordinary build.
size_t tree_limit_of(const Scenario& scenario) {
  constexpr size_t kDefaultTreeLimit = 100'000;
  const bool is_given = scenario.document["limits"].find("processes") != nullptr ||
                        scenario.limits.processes != Limits().processes;
  return is_given ? scenario.limits.processes : kDefaultTreeLimit;
}

std::vector<std::string> shown_command(const trace::SharedCommand& command,
                                       const normalize::Normalizer& normalizer) {
  return command ? normalizer.words(*command) : std::vector<std::string>();
}

bool node_comes_before(const ProcessNode& a, const ProcessNode& b) {
  const auto own = [](const ProcessNode& node) {
    return std::tie(node.command, node.execs, node.forked_only, node.code, node.signal);
  };
  if (own(a) != own(b)) return own(a) < own(b);
  const auto [left, right] =
      std::mismatch(a.children.begin(), a.children.end(), b.children.begin(), b.children.end());
  return right != b.children.end() &&
         (left == a.children.end() || node_comes_before(*left, *right));
}

ProcessNode node_from(const trace::ProcessLog& log, size_t index, bool sorted,
                      const normalize::Normalizer& normalizer) {
  const trace::ProcessLog::Entry& entry = log.entry(index);
  ProcessNode node;
  node.forked_only = entry.execs.empty();
  node.command = shown_command(node.forked_only ? entry.inherited : entry.execs[0], normalizer);
  for (size_t i = 1; i < entry.execs.size(); ++i) {
    node.execs.push_back(shown_command(entry.execs[i], normalizer));
  }
  if (entry.status && WIFEXITED(*entry.status)) node.code = WEXITSTATUS(*entry.status);
  if (entry.status && WIFSIGNALED(*entry.status)) node.signal = WTERMSIG(*entry.status);
  for (const size_t child : entry.children) {
    node.children.push_back(node_from(log, child, sorted, normalizer));
  }
  if (sorted) std::sort(node.children.begin(), node.children.end(), node_comes_before);
  return node;
}

Access shown_access(const Access& access, const TraceRecord& record,
                    const normalize::Normalizer& normalizer) {
  return {access.kind, normalizer.text(record.sockets.without_picked_port(access.target)),
          normalizer.text(access.to), access.refused};
}

void report_access_evidence(const TraceRecord& record, const normalize::Normalizer& normalizer,
                            Evidence& evidence) {
  std::map<const void*, std::vector<std::string>> commands;
  for (const auto& [raw, command] : record.accesses.witnessed()) {
    const auto [known, is_new] = commands.try_emplace(command.get());
    if (is_new) known->second = shown_command(command, normalizer);
    Access access = shown_access(raw, record, normalizer);
    evidence.accesses.push_back({std::move(access.kind), std::move(access.target),
                                 std::move(access.to), access.refused, known->second});
  }
  for (const std::string& path : record.files.transient_files()) {
    evidence.transient_files.push_back(normalizer.text(path));
  }
}

}  // namespace

TraceRecord::TraceRecord(const Scenario& scenario, bool keeps_evidence, trace::Tracer& tracer,
                         trace::FileCalls& calls, trace::FileView& view,
                         trace::FilterCompiler compile)
    : accesses(tracer, keeps_evidence),
      files(calls, view, accesses),
      descriptors(tracer, std::move(compile)),
      sockets(tracer, view, files, accesses, descriptors) {
  if (scenario.observe == Observe::kTrace) processes.emplace(tracer, tree_limit_of(scenario));
}

void report_processes(const trace::ProcessLog& log, const Scenario& scenario,
                      const normalize::Normalizer& normalizer, Capture& capture) {
  const auto& unordered = scenario.normalization.unordered;
  const bool sorted = std::count(unordered.begin(), unordered.end(), Dimension::kProcess) > 0;
  ProcessNode top;
  for (const size_t root : log.roots()) {
    top.children.push_back(node_from(log, root, sorted, normalizer));
  }
  const bool has_one_root = scenario.shell.empty() && top.children.size() == 1;
  capture.processes.tree = has_one_root ? std::move(top.children[0]) : std::move(top);
  if (log.truncated()) {
    capture.truncations.push_back({Dimension::kProcess, "processes"});
  }
}

void report_accesses(TraceRecord& record, const Scenario& scenario,
                     const normalize::Normalizer& normalizer, Capture& capture) {
  record.files.finish();
  record.sockets.finish();
  const trace::Places& places = record.files.places();
  std::set<Access, trace::AccessLog::Order> shown;
  for (const Access& access : record.accesses.listed()) {
    const auto kept = places.attempts_only ? as_attempt(access, places, normalizer) : access;
    if (kept) shown.insert(shown_access(*kept, record, normalizer));
  }
  if (const size_t names = record.files.names_in_tmp().size(); names > 0) {
    capture.evidence->resources["names_in_tmp"] = static_cast<std::int64_t>(names);
  }
  const auto& unconfirmed = record.files.unconfirmed();
  if (std::any_of(unconfirmed.begin(), unconfirmed.end(), [&](const std::string& path) {
        return as_attempt({"write", path}, places, normalizer).has_value();
      })) {
    capture.residual_unknowns.push_back(
        {"access",
         "a process under a debugger or another tracer set out to change files outside, "
         "and whether that was refused was not seen"});
  }
  const size_t count = std::min<size_t>(shown.size(), scenario.limits.files);
  std::copy_n(shown.begin(), count, std::back_inserter(capture.accesses));
  if (count < shown.size() || record.accesses.listed_overflowed()) {
    capture.truncations.push_back({Dimension::kAccess, "files"});
  }
  if (record.accesses.keeps_evidence())
    report_access_evidence(record, normalizer, *capture.evidence);
  capture.evidence->limitations.emplace_back(
      "a path or an address is read from the caller's memory, where another of its threads could "
      "change it before the kernel looks");
}

void report_gaps(const std::set<trace::Gap>& gaps, const Scenario& scenario,
                 const normalize::Normalizer& normalizer, Capture& capture) {
  static constexpr std::string_view kScopes[] = {"process", "access", "clock", "randomness",
                                                 "schedule"};
  Evidence& evidence = *capture.evidence;
  if (scenario.clock) {
    evidence.enforcement["clock"] = {Enforcement::Level::kEnforced, "ptrace, seccomp"};
  }
  if (scenario.random_seed) {
    evidence.enforcement["randomness"] = {Enforcement::Level::kEnforced, "ptrace, seccomp"};
    evidence.limitations.emplace_back(
        "the seed does not reach the instructions rdrand and rdseed, and keys made in this run are "
        "not secret");
  }
  if (scenario.schedule) {
    evidence.enforcement["schedule"] = {Enforcement::Level::kEnforced, "ptrace, seccomp"};
  } else if (scenario.clock || scenario.random_seed) {
    evidence.limitations.emplace_back(
        "the order in which threads and processes run side by side is not controlled");
  }
  for (const trace::Gap& gap : gaps) {
    const std::string scope(kScopes[static_cast<size_t>(gap.scope)]);
    if (const auto found = evidence.enforcement.find(scope); found != evidence.enforcement.end()) {
      found->second.level = Enforcement::Level::kBestEffort;
    }
    // Without a schedule, the entry is there only to say that a timer was forced.
    if (gap.scope == trace::Gap::Scope::kSchedule) evidence.enforcement.try_emplace(scope);
    if (gap.certain) {
      capture.residual_unknowns.push_back({scope, normalizer.text(gap.reason)});
    } else {
      evidence.limitations.push_back(normalizer.text(gap.reason));
    }
  }
}

void report_untraced(std::string_view why, Capture& capture) {
  capture.residual_unknowns.push_back(
      {"access", format("this host does not let retake trace the target ({}), so accesses and "
                        "which text came through stderr were not seen",
                        why)});
}

}  // namespace retake::capture
