#include "sandbox/jail.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/os/process_memory.h"
#include "base/text.h"
#include "sandbox/connection_gate.h"
#include "sandbox/files/landlock.h"
#include "sandbox/files/mounts.h"
#include "sandbox/namespaces.h"

namespace retake::sandbox {
namespace {

using EnforcementLevel = Enforcement::Level;
constexpr std::string_view kGateReport = "gate";
constexpr std::string_view kHighPidsReport = "high-pids";

/// Landlock cannot keep a run from writing to a part of a folder, so the host's folder can stand in
/// for the private one only where nothing in it is to be protected.
void share_scratch_folders(FileRules& view) {
  for (const char* folder : {"/tmp", "/dev/shm"}) {
    const std::string real = follow_path(folder).real;
    const bool has_more = holds_any(real, view.readable) || holds_any(real, view.guarded) ||
                          holds_any(real, view.hidden);
    if (view.shares_scratch && !has_more) view.writable.insert(real);
  }
}

/// A fork has this variable at the same address.
bool can_read_memory_of(pid_t fork) {
  static char byte = 0;
  return read_process_memory(fork, reinterpret_cast<std::uintptr_t>(&byte), &byte, 1) == 1;
}

}  // namespace

std::string_view name_of(SandboxLevel strength) {
  if (strength == SandboxLevel::kFull) return "full";
  return strength == SandboxLevel::kFallback ? "fallback" : "off";
}

Result<Jail> Jail::prepare(Plan plan, Kept* kept) {
  if (plan.strength != SandboxLevel::kFull) kept = nullptr;
  Jail jail(std::move(plan), kept);
  if (jail.strength() == SandboxLevel::kNone) {
    jail.plan_.filter.profile.reset();
    return jail;
  }
  jail.user_ = ::geteuid();
  jail.group_ = ::getegid();
  jail.landlock_ = landlock_version();
  jail.has_seccomp_ = SeccompFilter::is_available();
  if (!jail.has_seccomp_) jail.plan_.filter.profile.reset();
  if (jail.strength() == SandboxLevel::kFallback) {
    RETAKE_TRY(jail.prepare_fallback());
    return jail;
  }
  FileRules view = jail.view();
  if (jail.landlock_ < kLandlockSockets) {
    for (const std::string& socket : bound_socket_paths()) {
      if (!is_within_any(socket, view.shared)) view.hidden.insert(socket);
    }
  }
  jail.mounts_ = plan_mounts(view, jail.plan_.own_network);
  if (kept != nullptr) jail.take_kept_parts();
  return jail;
}

void Jail::take_kept_parts() {
  if (kept_->filter_needs != plan_.filter) {
    kept_->filter_needs = plan_.filter;
    kept_->filter = compose_filter(plan_.filter);
  }
  if (!plan_.own_network) return;
  joins_network_ = kept_->network && kept_->network->is_as_new_for(plan_.user_id);
  if (!joins_network_) kept_->network.reset();
}

Result<> Jail::prepare_fallback() {
  if (landlock_ != 0) {
    share_scratch_folders(plan_.view);
    RETAKE_ASSIGN(file_rules_, make_file_rules(landlock_, plan_.view));
  }
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return fail_errno("create", "a socket pair");
  }
  gate_ours_.reset(ends[0]);
  gate_theirs_.reset(ends[1]);
  return {};
}

std::uint64_t Jail::namespaces() const {
  if (strength() != SandboxLevel::kFull) return 0;
  return joins_network_ ? namespace_flags() & ~std::uint64_t{CLONE_NEWUSER} : namespace_flags();
}

std::vector<int> Jail::joined_namespaces() const {
  return joins_network_ ? kept_->network->namespaces() : std::vector<int>();
}

std::vector<int> Jail::kept_descriptors() const { return {file_rules_.get(), gate_theirs_.get()}; }

Result<std::string> Jail::enter_in_reaper() {
  if (strength() == SandboxLevel::kFull) RETAKE_TRY(enter_namespaces());
  if (strength() == SandboxLevel::kFallback) RETAKE_TRY(enter_fallback());
  filter_ = kept_ != nullptr ? kept_->filter : compose_filter(plan_.filter);
  // The kernel compiles a filter at each loading, so children inherit it where they can. One that
  // stops calls for a tracer would fail them in the reaper, which has none.
  if (!plan_.filter.traced && !std::exchange(filter_, {}).load()) {
    return fail_errno("load", "the seccomp filter");
  }
  return std::string(has_gate_ ? kGateReport : has_high_pids_ ? kHighPidsReport : "");
}

Result<> Jail::enter_namespaces() {
  if (!joins_network_) {
    if (plan_.own_network) RETAKE_TRY(make_network_in_reaper());
    RETAKE_TRY(map_user_in_reaper(user_, group_, plan_.user_id));
  }
  RETAKE_TRY(name_host_in_reaper(plan_.host_name));
  RETAKE_TRY(mount_in_reaper(view(), mounts_));
  has_high_pids_ = start_pids_high_in_reaper();
  RETAKE_TRY(seal_proc_in_reaper(user_ == 0));
  RETAKE_TRY(bar_privileges_in_reaper());

  std::set<std::string> writable{"/dev", "/proc"};
  for (const auto& [path, mount] : mounts_) {
    const bool takes_writes = mount.kind == Mount::Kind::kWritable ||
                              mount.kind == Mount::Kind::kThrowaway ||
                              mount.kind == Mount::Kind::kScratch;
    if (takes_writes) writable.insert(path);
  }
  std::set<std::string> shared = view().shared;
  shared.insert(view().seen_root);
  return enclose_run_in_reaper(landlock_, shared, writable);
}

Result<> Jail::enter_fallback() {
  RETAKE_TRY(bar_privileges_in_reaper());
  std::set<std::string> shared = view().shared;
  shared.insert(view().host_root);
  RETAKE_TRY(enclose_run_in_reaper(landlock_, shared, {}));
  if (!has_seccomp_) return {};
  plan_.filter.shielded = {::getpid(), ::getppid()};
  has_gate_ = ConnectionGate::install_in_reaper(gate_theirs_.get(), plan_.filter.tracer_rules);
  return {};
}

const char* Jail::enter_in_child() const {
  if (strength() != SandboxLevel::kNone) {
    if (file_rules_ && !restrict_files_in_child(file_rules_.get())) return "apply Landlock";
    if (!drop_capabilities_in_child()) return "drop the capabilities";
  } else if (!plan_.filter.tracer_is_required && filter_.load()) {
    return nullptr;  // Root needs to give up nothing for a filter.
  } else if (plan_.filter.traced && ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    return "forbid new privileges";
  }
  return filter_.load() ? nullptr : "load the seccomp filter";
}

void Jail::take_report(std::string_view report, pid_t reaper) {
  has_gate_ = report == kGateReport;
  // Yama's ptrace_scope of 2 closes even a child's memory, where the gate must read each address.
  gate_can_read_ = has_gate_ && can_read_memory_of(reaper);
  has_high_pids_ = report == kHighPidsReport;
  // A user namespace has key rings, which only the filter keeps a run from.
  if (kept_ != nullptr && plan_.own_network && has_seccomp_ && !joins_network_) {
    kept_->network = KeptNetwork::of_reaper(reaper, plan_.user_id);
  }
}

std::vector<std::string> Jail::gaps() const {
  std::vector<std::string> open;
  if (landlock_ == 0) open.emplace_back("the host's files can be read and written");
  if (landlock_ != 0 && landlock_ < kLandlockTruncate) {
    open.emplace_back("the user's files can be truncated");
  }
  if (landlock_ < kLandlockScopes) open.emplace_back("the user's processes can be signalled");
  if (!gate_can_read_ && plan_.own_network) open.emplace_back("the network is open");
  if (!gate_can_read_ && landlock_ < kLandlockSockets) {
    open.emplace_back("the host's Unix sockets can be reached");
  }
  if (!has_seccomp_) open.emplace_back("no system call is filtered");
  return open;
}

void Jail::describe(Evidence& evidence) const {
  evidence.manifest["sandbox"] = name_of(strength());
  auto& table = evidence.enforcement;
  const char* nothing =
      strength() == SandboxLevel::kNone ? "the sandbox is off" : "not available here";
  for (const char* key : {"network", "filesystem", "syscalls"}) {
    table[key] = {EnforcementLevel::kNotEnforced, nothing};
  }
  table["process_cleanup"] = {EnforcementLevel::kBestEffort, "subreaper"};
  if (const auto& profile = plan_.filter.profile) {
    table["syscalls"] = {EnforcementLevel::kEnforced, format("seccomp ({})", name_of(*profile))};
  }
  if (strength() == SandboxLevel::kFull) describe_full(evidence);
  if (strength() == SandboxLevel::kFallback) describe_fallback(evidence);
  if (!plan_.own_network) {
    table["network"] = {EnforcementLevel::kNotEnforced, "network_access is host"};
  }
}

void Jail::describe_full(Evidence& evidence) const {
  auto& table = evidence.enforcement;
  table["network"] = {EnforcementLevel::kEnforced, "network namespace"};
  table["filesystem"] = {EnforcementLevel::kEnforced,
                         landlock_ != 0 ? "mount namespace and Landlock" : "mount namespace"};
  table["process_cleanup"] = {EnforcementLevel::kEnforced, "pid namespace"};
  auto& limitations = evidence.limitations;
  if (landlock_ < kLandlockSockets) {
    limitations.emplace_back(
        "The host's Unix sockets were covered one by one. One that was bound later, by a relative "
        "name or in another network namespace could be reached if it lay outside /tmp.");
  }
  if (landlock_ == 0) limitations.emplace_back("The host's FIFOs could be written.");
  if (!has_high_pids_) limitations.emplace_back("This kernel could not start the run's pids high.");
  if (!view().throwaway.folders.empty()) {
    limitations.emplace_back(
        "In the throw-away view, renaming a folder that was there before fails with EXDEV.");
  }
}

void Jail::describe_fallback(Evidence& evidence) const {
  auto& table = evidence.enforcement;
  auto& limitations = evidence.limitations;
  if (gate_can_read_) {
    table["network"] = {EnforcementLevel::kBestEffort, "seccomp check of each connection"};
    limitations.emplace_back(
        "The run shared the host's network. Its connections were checked, which stops mistakes but "
        "not a program that sets out to pass.");
  }
  if (landlock_ != 0) {
    table["filesystem"] = {EnforcementLevel::kBestEffort, format("Landlock ABI {}", landlock_)};
    limitations.emplace_back(
        "Landlock does not guard the modes and times of files, the names in hidden folders, or "
        "files inside a writable folder.");
    if (view().writable.contains("/tmp")) {
      limitations.emplace_back("The run could write to the host's /tmp.");
    }
  }
  for (const std::string& gap : gaps()) limitations.push_back(format("On this host {}.", gap));
}

}  // namespace retake::sandbox
