#include "cli/audit_run.h"

#include <algorithm>
#include <cstdlib>

#include "audit/findings/findings.h"
#include "audit/findings/path_classes.h"
#include "audit/plan.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/run.h"
#include "cli/one_scenario.h"
#include "fsdiff/run_root.h"
#include "schemas/policy.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

/// So that the command finds the tools that it would in the caller's shell. A policy on the
/// environment keeps the default.
std::string callers_path(const capture::RunOptions& options) {
  const auto restricts = [](const Policy* policy) {
    return policy->allowed_environment || policy->max_environment ||
           !policy->blocked_environment.empty();
  };
  const char* path = std::getenv("PATH");
  const bool restricted = std::any_of(options.policies.begin(), options.policies.end(), restricts);
  return path == nullptr || restricted ? "" : path;
}

Checked<Scenario> read_audited_scenario(const AuditRequest& request,
                                        const capture::RunOptions& options) {
  if (request.scenario_path.empty()) {
    Json document = audit::scenario_for_command(request.command, callers_path(options));
    document.set("approved", true);
    return scenario_from_json(document, request.folder);
  }
  return read_one_scenario(request.scenario_path, "", {.use_project_defaults = false});
}

audit::FindingContext context_of(const AuditRequest& request, const Scenario& scenario,
                                 const capture::RunOptions& options) {
  audit::FindingContext context{
      .allow_change = request.allow_change,
      .secrets = {scenario.secret_aliases.begin(), scenario.secret_aliases.end()},
      .has_services = !scenario.services.empty()};
  context.secrets.emplace(audit::kDecoyName);
  for (const std::string& path : options.allow_write) {
    context.allow_write.push_back(real_path(path).value_or(path));
  }
  for (const Policy* policy : options.policies) {
    const std::string path = real_path(policy->path).value_or(policy->path);
    context.policy_paths.push_back(
        is_within(path, request.folder) ? relative_path(path, request.folder) : path);
  }
  return context;
}

/// As it was given, where the capture has placeholders.
std::vector<std::string> given_command(const AuditRequest& request, const Scenario& scenario,
                                       const normalize::Normalizer& normalizer) {
  std::vector<std::string> words = request.command.empty() ? scenario.command : request.command;
  if (scenario.script) words.push_back(*scenario.script);
  for (const ShellLine& line : scenario.shell) words.push_back(line.run);
  return normalizer.secrets_only(std::move(words));
}

}  // namespace

AuditResult run_audit(const AuditRequest& request, capture::RunOptions options) {
  AuditResult result;
  Checked<Scenario> scenario = read_audited_scenario(request, options);
  const std::vector<Problem> refusals =
      scenario ? audit::check_folder(*scenario, request.folder) : scenario.error();
  if (!refusals.empty()) {
    result.problems = refusals;
    result.summary = audit::summarize_problems(result.problems);
    return result;
  }
  const audit::Decoys decoys =
      audit::prepare_scenario(*scenario, request.folder, request.timeout_ms);
  scenario->sandbox.hide.insert(scenario->sandbox.hide.end(), request.hide.begin(),
                                request.hide.end());
  audit::FindingContext context = context_of(request, *scenario, options);
  options.audit = options.evidence = true;
  options.more_secrets[std::string(audit::kDecoyName)] = decoys.value;
  const std::string home = fsdiff::RunPaths{std::string(fsdiff::kSandboxRoot)}.home();
  for (const std::string& path : decoys.paths)
    options.watched_reads.push_back(home + path.substr(1));
  std::vector<std::string> command;
  options.inspect = [&](const fsdiff::Snapshot& first, const fsdiff::Snapshot& last,
                        const normalize::Normalizer& normalizer) {
    command = given_command(request, *scenario, normalizer);
    context.file_evidence =
        audit::collect_file_evidence(first, last, normalizer, context.secrets, decoys.paths);
  };

  capture::RunResult run = capture::run_scenario(*scenario, options);
  result.capture = std::move(run.capture);
  result.problems = std::move(run.problems);

  if (!result.capture) {
    result.summary = audit::summarize_problems(result.problems);
    return result;
  }
  audit::Repository repository(request.folder);
  audit::note_unsearched(context.file_evidence, *result.capture, result.problems);
  result.capture->findings = audit::find_findings(*result.capture, context, repository);
  result.summary = audit::summarize(*scenario, *result.capture, result.problems, request.fail_on);
  for (audit::Summary::Program& program : result.summary.programs) {
    if (command.empty()) break;
    program.name = replace_all(program.name, "<executable>", base_name(command[0]));
  }
  result.summary.command = std::move(command);
  return result;
}

}  // namespace retake::cli
