#include "cli/target_flags.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/stored_files.h"
#include "schemas/names.h"
#include "schemas/policy.h"

namespace retake::cli {
namespace {

/// A path, or a bare name in the current folder or on PATH, as the absolute path of a program.
Result<std::string> program_from_flag(std::string_view flag, const std::string& given) {
  const bool is_bare = !contains(given, "/");
  if (const char* folders = getenv("PATH"); is_bare && folders != nullptr) {
    if (const auto found = find_executable(given, folders); !found.empty()) {
      return absolute_path(found);
    }
  }
  const int cause = is_folder(given) ? EISDIR : access(given.c_str(), X_OK) == 0 ? 0 : errno;
  if (cause == 0) return absolute_path(given);
  return fail(Status::kBadInput, "{}: {}{}", flag, fail_errno("run", given, cause).value().message,
              is_bare ? ", and it is not on PATH" : "");
}

Result<> read_program_flags(const Arguments& arguments, capture::RunOptions& options) {
  if (arguments.has("--executable")) {
    RETAKE_ASSIGN(options.executable,
                  program_from_flag("--executable", arguments.value("--executable")));
  }
  for (const auto& pair : arguments.values("--program")) {
    const size_t equals = pair.find('=');
    const std::string name = pair.substr(0, equals);
    if (equals >= pair.size() - 1 || name.empty() || contains(name, "/")) {
      return fail(Status::kBadInput, "--program takes NAME=PATH, not '{}'", pair);
    }
    if (options.programs.contains(name)) {
      return fail(Status::kBadInput, "--program gives {} more than once", name);
    }
    RETAKE_ASSIGN(options.programs[name], program_from_flag("--program", pair.substr(equals + 1)));
  }
  return {};
}

Result<> read_recording_flags(const Arguments& arguments, capture::RunOptions& options) {
  options.record_network = arguments.has("--record-network");
  options.network.only_missing = arguments.has("--only-missing");
  options.network.prune = arguments.has("--prune-cassette");
  for (const char* flag : {"--resolve", "--upstream-ca", "--only-missing"}) {
    if (arguments.has(flag) && !options.record_network) {
      return fail(Status::kBadInput, "{} has an effect only with --record-network", flag);
    }
  }
  options.resolve = arguments.values("--resolve");
  if (arguments.has("--upstream-ca")) {
    options.upstream_ca = absolute_path(arguments.value("--upstream-ca"));
  }
  return {};
}

/// A run that lacks descriptors cannot watch its target, and libuv aborts without its own.
Result<> secure_descriptors() {
  constexpr rlim_t kNeeded = 64;
  constexpr rlim_t kUsual = 1024;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kUsual) return {};
  limit.rlim_cur = std::min(limit.rlim_max, kUsual);
  if (limit.rlim_cur >= kNeeded && setrlimit(RLIMIT_NOFILE, &limit) == 0) return {};
  return fail(Status::kInconclusive,
              "too few file descriptors: the limit on open files (ulimit -n) is {}, and a run "
              "needs {}",
              limit.rlim_max, kNeeded);
}

}  // namespace

void add_target_flags(Command& command) {
  command.runs_in_worker = true;
  command.flags.insert(
      command.flags.end(),
      {{.name = "--policy", .value = "FILE", .help = "Apply this policy, in place of the user's"},
       {.name = "--sandbox",
        .value = "MODE",
        .help = "Override the scenario's sandbox mode",
        .choices = {"preferred", "required", "off"}},
       {.name = "--allow-host-network", .help = "Permit scenarios with network_access: host"},
       {.name = "--pass-env",
        .value = "NAME",
        .help = "Give the target this variable of retake's environment",
        .repeatable = true},
       {.name = "--allow-write",
        .value = "PATH",
        .help = "Let the target write here, unobserved, as for coverage data",
        .repeatable = true}});
}

void add_program_flags(Command& command) {
  command.flags.insert(
      command.flags.end(),
      {{.name = "--executable", .value = "PATH", .help = "Run this in place of the target program"},
       {.name = "--program",
        .value = "NAME=PATH",
        .help = "Set or replace an entry of programs",
        .repeatable = true},
       {.name = "--allow-unused-programs",
        .help = "Accept a --program that the selected scenarios neither name nor run"}});
}

void add_recording_flags(Command& command) {
  command.flags.insert(
      command.flags.end(),
      {{.name = "--record-network", .help = "Reach the real hosts, and write the cassette"},
       {.name = "--only-missing",
        .help = "While recording, replay what the cassette has, and add the rest"},
       {.name = "--prune-cassette", .help = "Remove the entries that the run does not use"},
       {.name = "--resolve",
        .value = "HOST:PORT:ADDRESS[:PORT]",
        .help = "While recording, reach HOST:PORT at this address",
        .repeatable = true},
       {.name = "--upstream-ca",
        .value = "FILE",
        .help = "While recording, trust the certificates in this file"}});
}

Result<TargetOptions> read_target_flags(const Arguments& arguments) {
  RETAKE_TRY(secure_descriptors());
  TargetOptions target;
  capture::RunOptions& options = target.run;
  RETAKE_TRY(read_program_flags(arguments, options));
  RETAKE_TRY(read_recording_flags(arguments, options));
  options.sandbox_mode = sandbox_mode_named(arguments.value("--sandbox"));
  options.allow_host_network = arguments.has("--allow-host-network");
  options.pass_environment = arguments.values("--pass-env");
  for (const auto& name : options.pass_environment) {
    if (contains(name, "=")) {
      return fail(Status::kBadInput, "--pass-env takes a name alone: set {} before calling retake",
                  name.substr(0, name.find('=')));
    }
    if (getenv(name.c_str()) == nullptr) {
      return fail(
          Status::kBadInput,
          "--pass-env: {} is not set in retake's environment; export it, or leave the flag out",
          name);
    }
  }
  for (const auto& path : arguments.values("--allow-write")) {
    options.allow_write.push_back(absolute_path(path));
  }
  RETAKE_ASSIGN(auto policies, load_policies(arguments.value("--policy")));
  target.policies = std::make_shared<const std::vector<Policy>>(std::move(policies));
  for (const Policy& policy : *target.policies) {
    options.policies.push_back(&policy);
    protect_input(policy.path, "a policy");
    protect_input(policy.audit_log, "the policy's audit log");
  }
  return target;
}

}  // namespace retake::cli
