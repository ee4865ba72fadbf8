#include "sandbox/policy/decision.h"

#include <algorithm>
#include <utility>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/files/file_rules.h"
#include "sandbox/policy/refusal.h"
#include "schemas/names.h"

namespace retake::sandbox {
namespace {

using PolicyList = std::vector<const Policy*>;

constexpr std::pair<const char*, std::optional<std::int64_t> Resources::*> kResourceKeys[] = {
    {"memory_mb", &Resources::memory_mb},     {"cpu_seconds", &Resources::cpu_seconds},
    {"cpu_percent", &Resources::cpu_percent}, {"open_files", &Resources::open_files},
    {"processes", &Resources::processes},     {"tmp_mb", &Resources::tmp_mb}};

Result<> check_switches(const Policy& policy, const Scenario& scenario) {
  if (!policy.enabled) return refuse(policy, "enabled", "running is switched off");
  if (policy.require_approval && !scenario.approved) {
    return refuse(policy, "require_approval", "the scenario lacks `approved: true`");
  }
  return {};
}

Result<> check_environment(const Policy& policy, const PolicyRequest& request) {
  for (const std::string& name : request.variables) RETAKE_TRY(check_variable(policy, name));
  if (policy.max_environment && std::ssize(request.variables) > *policy.max_environment) {
    return refuse(policy, "max_environment",
                  format("the run sets {}, and {} are allowed",
                         count_of(request.variables.size(), "variable"), *policy.max_environment));
  }
  return {};
}

Result<> check_blocked_roots(const Policy& policy, const PolicyRequest& request) {
  const std::set<std::string> blocked = resolve_roots(policy.blocked_roots);
  std::set<std::string> observed = request.roots;
  if (!request.working_directory.empty()) observed.insert(request.working_directory);
  for (const auto* paths : {&std::as_const(observed), &request.written, &request.read}) {
    for (const std::string& path : *paths) {
      if (!is_within_any(path, blocked)) continue;
      return refuse(policy, "blocked_roots", format("{} is under one of them", printable(path)));
    }
  }
  // retake's own snapshots and copies would read what the sandbox hides from the target.
  observed.insert(request.copied.begin(), request.copied.end());
  for (const std::string& path : observed) {
    if (!holds_any(path, blocked)) continue;
    return refuse(policy, "blocked_roots", format("{} holds one of them", printable(path)));
  }
  return {};
}

Result<> check_places(const Policy& policy, const PolicyRequest& request) {
  RETAKE_TRY(check_blocked_roots(policy, request));
  const auto listed = [](const std::string& path, const Policy::AllowList& list) {
    return list && is_within_any(path, resolve_roots(*list));
  };
  const auto outside = [&](const char* key, const char* what, const std::string& path) {
    return refuse(policy, key, format("{} {} is under none of them", what, printable(path)));
  };
  for (const std::string& path : request.written) {
    if (!policy.allowed_write_paths || listed(path, policy.allowed_write_paths)) continue;
    return outside("allowed_write_paths", "the writable path", path);
  }
  // The working directory and the roots are writable too, so either key restricts them.
  if (!policy.working_roots && !policy.allowed_write_paths) return {};
  const char* key = policy.working_roots ? "working_roots" : "allowed_write_paths";
  const auto& list = policy.working_roots ? policy.working_roots : policy.allowed_write_paths;
  const std::string& folder = request.working_directory;
  const bool only_viewed = request.audit && !policy.working_roots;
  if (!folder.empty() && !only_viewed && !listed(folder, list)) {
    return outside(key, "the working directory", folder);
  }
  for (const std::string& root : request.roots) {
    if (!folder.empty() && is_within(root, folder)) continue;
    if (listed(root, list) || listed(root, policy.allowed_write_paths)) continue;
    return outside(key, "the root", root);
  }
  return {};
}

Result<> check_network(const PolicyList& policies, const Scenario& scenario,
                       const PolicyRequest& request) {
  for (const ScriptedTool& tool : scenario.replay.tools) {
    if (!tool.is_server()) RETAKE_TRY(check_tool(policies, tool.name));
  }
  if (!scenario.host_network && !request.records_network) return {};
  const char* what = scenario.host_network ? "`network_access: host`" : "--record-network";
  bool allowed = request.host_network_flag;
  for (const Policy* policy : policies) {
    if (policy->allow_external_network == false) {
      return refuse(*policy, "allow_external_network", format("{} needs the host's network", what));
    }
    allowed = allowed || policy->allow_external_network == true;
    if (scenario.host_network && (policy->allowed_hosts || !policy->blocked_hosts.empty())) {
      return refuse(*policy, policy->allowed_hosts ? "allowed_hosts" : "blocked_hosts",
                    "a target on the host's network cannot be kept to certain hosts; use "
                    "--record-network with `network_access: loopback`");
    }
  }
  if (allowed) return {};
  return fail(Status::kRefused,
              "{} needs --allow-host-network, or a policy with `allow_external_network: true`",
              what);
}

Result<> check_interaction(const PolicyList& policies, const Scenario& scenario) {
  const auto has_input = [](const ShellLine& line) { return line.input.has_value(); };
  if (scenario.input || std::any_of(scenario.shell.begin(), scenario.shell.end(), has_input) ||
      std::any_of(scenario.setup.begin(), scenario.setup.end(), has_input)) {
    RETAKE_TRY(check_input(policies));
  }
  for (const Step& event : scenario.events) RETAKE_TRY(check_step(policies, event));
  if (!scenario.steps) return {};
  for (const Step& step : *scenario.steps) RETAKE_TRY(check_step(policies, step));
  return {};
}

/// A limit that the scenario names is refused where it is too high. Otherwise the lowest default or
/// maximum applies.
Result<> settle_limits(const Policy& policy, const Scenario& scenario, Decision& decision) {
  for (const auto& [key, member] : kResourceKeys) {
    const auto& asked = scenario.resources.*member;
    const auto& most = policy.maximum_resources.*member;
    if (asked && most && *asked > *most) {
      return refuse(policy, "maximum_resources",
                    format("resources.{} is {}, and {} is allowed", key, *asked, *most));
    }
    auto& value = decision.resources.*member;
    for (const auto& bound : {policy.default_resources.*member, most}) {
      if (!asked && bound) value = std::min(value.value_or(*bound), *bound);
    }
  }
  const auto& most = policy.max_timeout_ms;
  if (most) decision.longest_ms = std::min(decision.longest_ms, *most);
  if (!most || decision.timeout_ms <= *most) return {};
  if (!scenario.document["timeout_ms"].is_null() && scenario.timeout_ms > *most) {
    return refuse(policy, "max_timeout_ms",
                  format("timeout_ms is {}, and {} is allowed", scenario.timeout_ms, *most));
  }
  decision.timeout_ms = *most;
  return {};
}

void settle_mode(const PolicyList& policies, const Scenario& scenario, const PolicyRequest& request,
                 Decision& decision) {
  const SandboxMode asked = request.mode_flag.value_or(scenario.sandbox.mode);
  std::string tightened_by;
  decision.mode = asked;
  const auto tighten = [&](std::optional<SandboxMode> mode, std::string by) {
    if (!mode || *mode <= decision.mode) return;
    decision.mode = *mode;
    tightened_by = std::move(by);
  };
  for (const Policy* policy : policies) {
    tighten(policy->sandbox_mode, format("sandbox_mode in {}", policy->path));
  }
  if (scenario.sandbox.mode == SandboxMode::kRequired) {
    tighten(SandboxMode::kRequired, "a scenario's sandbox.mode");
  }
  if (request.audit) tighten(SandboxMode::kRequired, "an audit");
  if (decision.mode != asked && (request.mode_flag || asked == SandboxMode::kOff)) {
    decision.notices.push_back(format("the sandbox is `{}` and not `{}`, because {} asks for that",
                                      name_of(decision.mode), name_of(asked), tightened_by));
  }
}

}  // namespace

Result<Decision> decide(const PolicyList& policies, const Scenario& scenario,
                        const PolicyRequest& request) {
  Decision decision{.resources = scenario.resources,
                    .timeout_ms = scenario.timeout_ms,
                    .longest_ms = scenario.timeout_ms + scenario.grace_for_load_ms};
  for (const Policy* policy : policies) RETAKE_TRY(check_switches(*policy, scenario));
  for (const Policy* policy : policies) {
    for (const Command& command : request.commands) RETAKE_TRY(check_command(*policy, command));
    RETAKE_TRY(check_environment(*policy, request));
    RETAKE_TRY(check_places(*policy, request));
    RETAKE_TRY(settle_limits(*policy, scenario, decision));
  }
  RETAKE_TRY(check_network(policies, scenario, request));
  RETAKE_TRY(check_interaction(policies, scenario));
  settle_mode(policies, scenario, request, decision);
  return decision;
}

}  // namespace retake::sandbox
