#include "capture/isolation/doctor.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "capture/isolation/host_fixes.h"
#include "capture/isolation/run_sandbox.h"
#include "capture/run.h"
#include "sandbox/container/engine.h"
#include "sandbox/files/landlock.h"
#include "sandbox/limits/cgroup.h"
#include "sandbox/seccomp_filter.h"
#include "schemas/scenario_reader.h"

namespace retake::capture {
namespace {

/// Runs a script in the workspace that waits for a line, as a program under test does. `keys` are
/// more of its scenario. Returns the run's evidence, or why it failed.
Result<Evidence> try_run(std::string_view keys) {
  constexpr std::string_view kTrial = R"(
files: {trial: {text: "#!/bin/sh\nread line\n", mode: 755}}
command: ./trial
steps: [{press: Enter}]
timeout_ms: 120000
)";
  auto scenarios = parse_scenarios("/doctor.retake.yaml", format("{}{}", kTrial, keys),
                                   {.use_project_defaults = false});
  if (!scenarios) return fail(to_error(scenarios.error()));
  RunResult run = run_scenario(scenarios->front(), {});
  const bool has_ended = run.capture && run.capture->exit.code == 0;
  if (has_ended) return std::move(*run.capture->evidence);
  return fail(Status::kInconclusive, "{}",
              run.problems.empty() ? "the trial run failed" : run.problems.front().summary);
}

/// Sets up an audit's sandbox, and starts nothing in it.
Result<> try_audit_sandbox() {
  const Scenario scenario;
  const RunOptions options{.sandbox_mode = SandboxMode::kRequired, .audit = true};
  RETAKE_ASSIGN(const auto loop, Loop::create());
  RETAKE_ASSIGN(const auto workspace, fsdiff::RunRoot::create());
  const Plan plan{.working_directory = workspace->paths().work()};
  RETAKE_ASSIGN(const auto run_sandbox, RunSandbox::decide(scenario, options, plan, true));
  RETAKE_TRY(run_sandbox->start_reaper(*loop, workspace->paths(), {}));
  return {};
}

Enforcement::Level level_of(const Result<Evidence>& run, const char* key) {
  const bool has_key = run && run->enforcement.contains(key);
  return has_key ? run->enforcement.at(key).level : Enforcement::Level::kNotEnforced;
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
      "run", run.has_value(), "a script in the workspace ran on a terminal",
      run ? "" : run.error().message,
      "set TMPDIR to a folder that can be written and lets programs run, and mount /dev/pts"));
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
      fix_for_landlock()));
  checks.push_back(host_check("network",
                              level_of(run, "network") != Enforcement::Level::kNotEnforced,
                              "a run reaches only its own servers", "a run can reach any address",
                              full || !run ? fix_for_namespaces() : fix_for_ptrace()));
  checks.push_back(host_check("signals", full || landlock >= sandbox::kLandlockScopes,
                              "a run can signal only its own processes",
                              "a run can signal the user's other processes",
                              "allow namespaces, or use Linux 6.12 or later with Landlock"));
  checks.push_back(host_check(
      "unix_sockets", landlock >= sandbox::kLandlockSockets, "the host's are out of reach",
      "the host's are kept out of reach one by one, as far as they are seen",
      "use Linux 7.1 or later with Landlock"));
  const auto audit = try_audit_sandbox();
  checks.push_back(
      host_check("audit", audit.has_value(), "a throw-away view of a folder can be made",
                 full && !audit ? audit.error().message : "an audit needs the full sandbox",
                 full ? fix_for_overlays() : fix_for_namespaces()));
}

void add_tracing_checks(const Result<Evidence>& run, HostReport& report) {
  auto& checks = report.checks;
  const auto was_guessed = [](const StepRecord& step) { return !step.guessed.empty(); };
  checks.push_back(host_check(
      "readiness", run && std::none_of(run->steps.begin(), run->steps.end(), was_guessed),
      "/proc shows what a target waits for", "/proc does not show what a target waits for",
      fix_for_ptrace()));
  const Result<Evidence> traced = try_run("clock: 2020-01-01T00:00:00Z\nrandom_seed: 1\n");
  checks.push_back(host_check("ptrace", traced.has_value(),
                              "effects are observed, and `clock` can be used",
                              "effects are not observed, the host shows through, and `clock`, "
                              "`random_seed` and audits cannot be used",
                              fix_for_ptrace()));
  checks.push_back(host_check("random_seed",
                              level_of(traced, "randomness") == Enforcement::Level::kEnforced,
                              "it fixes random bytes and addresses",
                              traced ? "it fixes random bytes and the stack, but other addresses "
                                       "stay random: a program that mixes them into "
                                       "its numbers, as OpenSSL does, will vary"
                                     : "it cannot be used",
                              traced ? fix_for_fixed_addresses() : fix_for_ptrace()));
}

void add_other_checks(HostReport& report) {
  auto& checks = report.checks;
  const std::string cgroup = sandbox::delegated_cgroup();
  checks.push_back(host_check("cgroup", !cgroup.empty(), cgroup,
                              "none is delegated, so memory and CPU share are sampled",
                              fix_for_cgroup()));
  const std::vector<std::string> engines = sandbox::installed_engines();
  checks.push_back(host_check("containers", !engines.empty(), join(engines, ", "),
                              "`sandbox.image` is refused", "install podman or docker"));
}

}  // namespace

HostReport probe_host() {
  utsname system{};
  ::uname(&system);
  HostReport report{format("{} {} {}", system.sysname, system.release, system.machine), "none"};
  auto run = try_run(
      "resources: {memory_mb: 1024, cpu_seconds: 60, cpu_percent: 100, open_files: 1024, "
      "processes: 1024, tmp_mb: 1024}\n");
  if (run) {
    report.sandbox = run->manifest["sandbox"];
    report.enforcement = run->enforcement;
  }
  add_isolation_checks(run, report);
  add_tracing_checks(run, report);
  add_other_checks(report);
  return report;
}

}  // namespace retake::capture
