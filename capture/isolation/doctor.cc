#include "capture/isolation/doctor.h"

#include <sys/ptrace.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/text.h"
#include "capture/isolation/run_sandbox.h"
#include "sandbox/container/engine.h"
#include "sandbox/files/landlock.h"
#include "sandbox/limits/cgroup.h"
#include "sandbox/seccomp_filter.h"

namespace retake::capture {
namespace {

/// The evidence of a sandbox in which nothing is started.
Result<Evidence> try_sandbox(SandboxMode mode, bool as_audit) {
  Scenario scenario;
  scenario.resources = {1024, 60, 100, 1024, 1024, 1024};
  const RunOptions options{.sandbox_mode = mode, .audit = as_audit};
  RETAKE_ASSIGN(const auto loop, Loop::create());
  RETAKE_ASSIGN(const auto workspace, fsdiff::RunRoot::create());
  const Plan plan{.working_directory = as_audit ? workspace->paths().work() : ""};
  RETAKE_ASSIGN(const auto run_sandbox, RunSandbox::decide(scenario, options, plan, true));
  RETAKE_ASSIGN(const auto reaper, run_sandbox->start_reaper(*loop, workspace->paths(), {}));
  Evidence evidence;
  run_sandbox->describe(evidence);
  return evidence;
}

bool setting_is(const char* name, std::string_view value) {
  return trim(read_file(format("/proc/sys/{}", name)).value_or("")) == value;
}

std::string fix_for_namespaces() {
  if (setting_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";
  }
  if (setting_is("kernel/unprivileged_userns_clone", "0")) {
    return "sudo sysctl -w kernel.unprivileged_userns_clone=1";
  }
  if (setting_is("user/max_user_namespaces", "0")) {
    return "sudo sysctl -w user.max_user_namespaces=15000";
  }
  if (path_exists("/.dockerenv") || path_exists("/run/.containerenv")) {
    return "start the container with --security-opt seccomp=unconfined --security-opt "
           "apparmor=unconfined --security-opt systempaths=unconfined";
  }
  return "use Linux 5.12 or later, outside any sandbox that forbids user namespaces";
}

bool can_trace_a_child() {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(::pause());
  if (child < 0) return false;
  const bool seized = ::ptrace(PTRACE_SEIZE, child, nullptr, nullptr) == 0;
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, __WALL);
  return seized;
}

HostCheck host_check(std::string name, bool available, std::string has, std::string lacks,
                     std::string fix) {
  if (available) return {std::move(name), true, std::move(has), ""};
  return {std::move(name), false, std::move(lacks), std::move(fix)};
}

/// The rest of the limitation that starts with `start`, or "".
std::string limitation_after(const Evidence& evidence, std::string_view start) {
  for (const std::string& text : evidence.limitations) {
    if (text.starts_with(start)) return text.substr(start.size(), text.size() - start.size() - 1);
  }
  return "";
}

void add_isolation_checks(const Result<Evidence>& run, HostReport& report) {
  const bool full = report.sandbox == "full";
  const int landlock = sandbox::landlock_version();
  auto& checks = report.checks;
  checks.push_back(host_check(
      "namespaces", full, "user, pid, mount, network, IPC and UTS",
      run ? limitation_after(*run, "The full sandbox was not available: ") : run.error().message,
      fix_for_namespaces()));
  checks.push_back(host_check("seccomp", sandbox::SeccompFilter::is_available(),
                              "filters can be loaded", "no system call can be refused or traced",
                              "use a kernel with CONFIG_SECCOMP_FILTER"));
  checks.push_back(host_check(
      "landlock", landlock != 0, format("ABI {}", landlock),
      full ? "the host's FIFOs can be written" : "the host's files can be read and written",
      "use Linux 5.19 or later, with landlock in the lsm= boot parameter"));
  checks.push_back(host_check("signals", full || landlock >= sandbox::kLandlockScopes,
                              "a run can signal only its own processes",
                              "a run can signal the user's other processes",
                              "allow namespaces, or use Linux 6.12 or later with Landlock"));
  checks.push_back(host_check(
      "unix_sockets", landlock >= sandbox::kLandlockSockets, "the host's are out of reach",
      "the host's are kept out of reach one by one, as far as they are seen",
      "use Linux 7.1 or later with Landlock"));
  const auto audit = try_sandbox(SandboxMode::kRequired, true);
  checks.push_back(
      host_check("audit", audit.has_value(), "a throw-away view of a folder can be made",
                 full && !audit ? audit.error().message : "an audit needs the full sandbox",
                 full ? "load the overlay module: sudo modprobe overlay" : fix_for_namespaces()));
}

void add_other_checks(HostReport& report) {
  auto& checks = report.checks;
  const std::string self = std::to_string(::getpid());
  checks.push_back(host_check(
      "readiness",
      path_exists(format("/proc/self/task/{}/children", self)) &&
          read_file("/proc/self/syscall").has_value() &&
          !setting_is("kernel/yama/ptrace_scope", "3"),
      "/proc shows what a target waits for", "/proc does not show what a target waits for",
      "use a kernel with CONFIG_PROC_CHILDREN, and kernel.yama.ptrace_scope of 1 or less"));
  checks.push_back(host_check(
      "ptrace", can_trace_a_child(), "`observe: trace`, `clock` and `random_seed` can be used",
      "`observe: trace`, `clock`, `random_seed` and audits cannot be used",
      "sudo sysctl -w kernel.yama.ptrace_scope=1, and do not run retake under a debugger"));
  const std::string cgroup = sandbox::delegated_cgroup();
  checks.push_back(host_check(
      "cgroup", !cgroup.empty(), cgroup, "none is delegated, so memory and CPU share are sampled",
      "on cgroup v2, run under `systemd-run --user --scope`, or name a delegated group with "
      "RETAKE_CGROUP"));
  const std::vector<std::string> engines = sandbox::installed_engines();
  checks.push_back(host_check("containers", !engines.empty(), join(engines, ", "),
                              "`sandbox.image` is refused", "install podman or docker"));
}

}  // namespace

HostReport probe_host() {
  utsname system{};
  ::uname(&system);
  HostReport report{format("{} {} {}", system.sysname, system.release, system.machine), "none"};
  auto run = try_sandbox(SandboxMode::kPreferred, false);
  if (run) {
    report.sandbox = run->manifest["sandbox"];
    report.enforcement = run->enforcement;
  }
  add_isolation_checks(run, report);
  add_other_checks(report);
  return report;
}

}  // namespace retake::capture
