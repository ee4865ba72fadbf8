#include "cli/audit/judged_run.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "audit/change/revision_layers.h"
#include "audit/findings/findings.h"
#include "audit/plan.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/run.h"
#include "cli/one_scenario.h"
#include "fsdiff/tree.h"
#include "schemas/policy.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

/// The command is to find the tools that it would in the caller's shell, unless a policy limits
/// the environment.
bool passes_tool_variables(const capture::RunOptions& options) {
  return std::none_of(options.policies.begin(), options.policies.end(), [](const Policy* policy) {
    return policy->allowed_environment || policy->max_environment ||
           !policy->blocked_environment.empty();
  });
}

Checked<Scenario> read_audited_scenario(const AuditRequest& request,
                                        const capture::RunOptions& options) {
  if (request.scenario_path.empty()) {
    const char* path = passes_tool_variables(options) ? std::getenv("PATH") : nullptr;
    Json document = audit::scenario_for_command(request.command, path != nullptr ? path : "");
    document.set("approved", true);
    return scenario_from_json(document, request.folder);
  }
  return read_one_scenario(request.scenario_path, "", {.use_project_defaults = false});
}

audit::RunContext context_of(const AuditSetting& setting, const audit::View& view,
                             const audit::Decoys& decoys) {
  audit::RunContext run{.repository = setting.repository,
                        .view = view,
                        .project_secrets = setting.project_secrets,
                        .decoys = decoys.paths,
                        .allow_change = setting.request.allow_change,
                        .has_services = !setting.scenario.services.empty()};
  // An inherited variable is a secret where its name says so.
  for (const auto* names : {&setting.scenario.secret_aliases, &setting.scenario.inherit_environment,
                            &setting.options.pass_environment}) {
    for (const std::string& name : *names) run.secrets[name] = true;
  }
  for (const auto& [name, value] : setting.project_secrets.values)
    run.secrets[name] = audit::looks_random(value);
  run.secrets[std::string(audit::kDecoyName)] = true;
  for (const std::string& path : setting.options.allow_write)
    run.allow_write.insert(real_path(path).value_or(path));
  for (const Policy* policy : setting.options.policies) {
    run.policy_paths.insert(real_path(policy->path).value_or(policy->path));
  }
  return run;
}

capture::RunOptions audited_options(const AuditSetting& setting, const audit::View& view,
                                    const audit::Decoys& decoys) {
  capture::RunOptions options = setting.options;
  options.audit = options.evidence = true;
  options.throwaway = &view.throwaway();
  options.more_secrets = setting.project_secrets.values;
  options.more_secrets[std::string(audit::kDecoyName)] = decoys.value;
  options.watched_reads.assign(decoys.paths.begin(), decoys.paths.end());
  for (const auto& [name, path] : setting.project_secrets.files)
    options.watched_reads.push_back(path);
  return options;
}

/// As it was given, where the capture has placeholders.
std::vector<std::string> given_command(const AuditSetting& setting,
                                       const normalize::Normalizer& normalizer) {
  const Scenario& scenario = setting.scenario;
  std::vector<std::string> words =
      setting.request.command.empty() ? scenario.command : setting.request.command;
  if (scenario.script) words.push_back(*scenario.script);
  for (const ShellLine& line : scenario.shell) words.push_back(line.run);
  for (const Step& step : scenario.steps.value_or(std::vector<Step>())) {
    if (const auto* run = step.as<verb::Run>()) words.push_back(run->line);
    if (const auto* start = step.as<verb::Start>()) words.push_back(shell_join(start->command));
  }
  return normalizer.secrets_only(std::move(words));
}

/// The first root of an audit is its folder, reached through the run's root folder.
std::string root_folder_of(const fsdiff::Snapshot& snapshot) {
  const fsdiff::Root& root = snapshot.trees.at(0)->root;
  return root.path.substr(0, root.path.size() - root.seen_path.size());
}

void judge_audited_run(const AuditSetting& setting, const audit::RunContext& run,
                       const audit::FileEvidence& files, JudgedRun& judged) {
  Capture& capture = *judged.capture;
  for (const std::string& gap : audit::gaps_in(run, files)) {
    capture.residual_unknowns.push_back({"filesystem", gap});
    judged.problems.push_back({Status::kInconclusive, gap});
  }
  audit::Summary& summary = judged.summary;
  summary.command = given_command(setting, files.normalizer);
  const std::string target(setting.scenario.command.empty() ? "<executable>"
                                                            : base_name(summary.command[0]));
  summary.findings = audit::find_findings(capture, run, files);
  for (audit::AuditFinding& finding : summary.findings) {
    std::set<std::string> programs;
    for (const std::string& program : finding.programs)
      programs.insert(replace_all(program, "<executable>", target));
    finding.programs = std::move(programs);
  }
  for (const Finding& finding : audit::abridged_findings(summary.findings))
    capture.findings.push_back(finding);
  summary.programs = audit::programs_run(capture, target);
  summary.files_changed = audit::files_changed(run, files);
  judged.behaviour = audit::behaviour_of(capture, run, files, target);
  judged.failure = audit::failure_of(setting.scenario, capture, judged.problems);
  judged.normalizer = files.normalizer;
}

}  // namespace

Checked<AuditSetting> prepare_audit(const AuditRequest& request, const capture::RunOptions& options,
                                    audit::Repository& repository) {
  Checked<Scenario> scenario = read_audited_scenario(request, options);
  const std::vector<Problem> refusals =
      scenario ? audit::check_folder(*scenario, request.folder) : scenario.error();
  if (!refusals.empty()) return tl::unexpected(refusals);
  scenario->sandbox.hide.insert(scenario->sandbox.hide.end(), request.hide.begin(),
                                request.hide.end());
  audit::Survey survey = audit::survey_repository(repository, !request.against.empty());
  // The signing key must be in no memory that the run is forked from.
  for (const std::string& path : request.hide)
    std::erase(survey.secret_files, real_path(path).value_or(path));
  std::vector<std::string> taken = scenario->secret_aliases;
  for (const auto* names :
       {&std::as_const(*scenario).inherit_environment, &options.pass_environment}) {
    taken.insert(taken.end(), names->begin(), names->end());
  }
  taken.emplace_back(audit::kDecoyName);
  audit::ProjectSecrets secrets = audit::read_project_secrets(survey.secret_files, taken);
  return AuditSetting{request,           options,           repository, std::move(*scenario),
                      std::move(survey), std::move(secrets)};
}

JudgedRun run_and_judge(const AuditSetting& setting, const audit::View& view, KeptFiles kept) {
  Scenario scenario = setting.scenario;
  const audit::Decoys decoys =
      audit::prepare_scenario(scenario, setting.request.folder, setting.request.timeout_ms);
  audit::add_toolchains(scenario, view.toolchains(), passes_tool_variables(setting.options));
  const audit::RunContext run = context_of(setting, view, decoys);
  audit::FileWatch watch(view, setting.repository);
  const process::trace::AccessLog* log = nullptr;
  std::optional<audit::FileEvidence> files;
  std::vector<Problem> failures;
  JudgedRun judged;
  const auto keep = [&](auto result, auto& target) {
    if (result) target = std::move(*result);
    if (!result)
      failures.push_back({Status::kInconclusive, files->normalizer.text(result.error().message)});
  };

  capture::RunOptions options = audited_options(setting, view, decoys);
  options.on_trace = [&](process::trace::FileCalls& calls,
                         const process::trace::AccessLog& its_log) {
    watch.listen_to(calls);
    log = &its_log;
  };
  options.inspect = [&](const fsdiff::Snapshot& first, const fsdiff::Snapshot&,
                        const normalize::Normalizer& normalizer) {
    const std::string root = root_folder_of(first);
    files = audit::collect_file_evidence(run, root, first, *log, watch.history(), normalizer);
    if (kept.patch) keep(audit::make_patch(run, *files, root), judged.patch);
    if (kept.outputs) keep(audit::layer_of_outputs(run, *files, root), judged.outputs);
  };
  capture::RunResult result = capture::run_scenario(scenario, options);
  judged.capture = std::move(result.capture);
  judged.problems = std::move(result.problems);
  judged.problems.insert(judged.problems.end(), failures.begin(), failures.end());
  judged.cancelled = result.cancelled_by != 0;
  if (judged.capture) judge_audited_run(setting, run, *files, judged);
  return judged;
}

}  // namespace retake::cli
