// The tools that one call starts and ends: run, test, compare and audit.
#include <unistd.h>

#include <algorithm>

#include "audit/summary_json.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/audit/attest.h"
#include "cli/interrupts.h"
#include "cli/mcp/job.h"
#include "cli/mcp/results.h"
#include "cli/mcp/save.h"
#include "cli/one_scenario.h"
#include "cli/output.h"
#include "cli/suite/folder_turn.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/pool.h"
#include "compare/compare.h"
#include "pty/playback.h"
#include "report/diff_text.h"
#include "schemas/capture_file.h"
#include "schemas/document/checker.h"
#include "schemas/enum_names.h"
#include "schemas/names.h"
#include "schemas/policy.h"

namespace retake::cli::mcp {
namespace {

std::string folder_of_call(const Json& arguments) {
  return absolute_path(arguments["folder"].is_null() ? "." : arguments["folder"].text());
}

Result<> check_scenario_id(const Job& job, const std::string& id) {
  return job.check_readable(split_scenario_id(id).first);
}

Result<Json> run_admitted(Job& job, const Scenario& scenario, const Json& arguments) {
  RETAKE_TRY(check_save(job, arguments));
  RETAKE_TRY(job.admit(1));
  defer_interrupts();
  auto turn = FolderTurn::wait_for(real_folders_of(scenario, false));
  if (!turn) return fail(Error{"the run was interrupted"});
  job.offer_model(scenario);
  capture::RunResult run = capture::run_scenario(scenario, job.options);
  turn.reset();  // Saving takes its own.
  job.release();
  const bool wants_replay = job.sampler.was_used() || !arguments["save"].is_null();
  const std::optional<Capture> capture = wants_replay ? run.capture : std::nullopt;
  Json result = result_of_run(job, std::move(run));
  if (capture) add_replay(job, scenario.document, capture, arguments, result);
  return result;
}

Result<Json> serve_run(Job& job, const Json& arguments) {
  if (const Json* document = arguments.find("scenario")) {
    const Checked<Scenario> scenario = scenario_of_call(*document, arguments);
    return scenario ? run_admitted(job, *scenario, arguments) : result_of(scenario.error());
  }
  const std::string& id = arguments["path"].text();
  RETAKE_TRY(check_scenario_id(job, id));
  RETAKE_ASSIGN(Scenario scenario, load_one_scenario(id));
  scenario.approved = true;
  return run_admitted(job, scenario, arguments);
}

Result<Selection> select_for_call(const Job& job, const Json& arguments, EntryLoader& loader) {
  Criteria criteria{.operands = texts_of(arguments["paths"]), .tags = texts_of(arguments["tags"])};
  if (const Json* filter = arguments.find("filter")) {
    RETAKE_ASSIGN(criteria.filter, Regex::compile(filter->text()));
  }
  for (const std::string& id : criteria.operands) RETAKE_TRY(check_scenario_id(job, id));
  RETAKE_ASSIGN(Selection selection, select_scenarios(criteria, loader));
  if (selection.entries.empty()) return empty_selection_error(criteria, selection);
  for (const SuiteEntry& entry : selection.entries) {
    RETAKE_TRY(job.check_readable(entry.path));
    const std::string baseline = baseline_path_of(entry.path, entry.case_name);
    RETAKE_TRY(arguments["update"].is_true() ? job.check_writable(baseline)
                                             : job.check_readable(baseline));
  }
  return selection;
}

/// A suite counts as one concurrent run, so under such a limit its scenarios take turns.
size_t jobs_for_suite(const capture::RunOptions& options) {
  const bool limited =
      std::any_of(options.policies.begin(), options.policies.end(),
                  [](const Policy* policy) { return policy->max_concurrent_runs; });
  return limited ? 1 : static_cast<size_t>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
}

Result<Json> serve_test(Job& job, const Json& arguments) {
  EntryLoader loader;
  RETAKE_ASSIGN(const Selection selection, select_for_call(job, arguments, loader));
  const size_t total = selection.entries.size();
  TestOptions options{.run = job.options, .update = arguments["update"].is_true()};
  options.run.evidence = false;
  take(arguments["repeat"], options.repeat);
  if (const Json* program = arguments.find("executable")) {
    options.run.executable = absolute_path(program->text());
  }
  RETAKE_TRY(job.admit(static_cast<std::int64_t>(total) * options.repeat));
  defer_interrupts();

  report::SuiteResult suite;
  std::map<size_t, Json> not_passed;
  const auto on_answer = [&](size_t index, const TestAnswer& answer) {
    suite.count_in(answer.result.outcome);
    if (report::status_of(answer.result.outcome) != Status::kPassed) {
      not_passed[index] = bounded(result_of_test(answer.result));
    }
    job.progress(format("{} of {} scenarios done", suite.size(), total));
    return true;
  };
  RETAKE_ASSIGN(suite.interrupted,
                run_in_workers(selection.entries, loader, options, jobs_for_suite(job.options),
                               {[](size_t) {}, on_answer}));
  if (suite.size() < total) return fail(Status::kInconclusive, "the suite was interrupted");
  Json result = result_with_status(suite.status());
  Json& counts = result.set("counts", Json::object({{"total", total}}));
  for (size_t i = 0; i < report::kOutcomeCount; ++i) {
    counts.set(report::name_of(static_cast<report::Outcome>(i)), suite.counts[i]);
  }
  Json& scenarios = result.set("scenarios", Json::array());
  for (auto& [index, test] : not_passed) scenarios.push(std::move(test));
  return result;
}

Result<Capture> read_for_call(const Job& job, const Json& path) {
  RETAKE_TRY(job.check_readable(path.text()));
  RETAKE_ASSIGN(Capture capture, read_capture(path.text()));
  pty::draw_missing_terminal(capture);
  return capture;
}

Result<Json> serve_compare(const Job& job, const Json& arguments) {
  RETAKE_ASSIGN(const Capture expected, read_for_call(job, arguments["expected"]));
  RETAKE_ASSIGN(const Capture actual, read_for_call(job, arguments["actual"]));
  const compare::Comparison comparison =
      compare::compare(expected, actual, ignored_named(texts_of(arguments["ignore"])));
  Json result = result_with_status(comparison.status());
  result.set("comparison", compare::to_json(comparison));
  result.set("diff", report::diff_text(comparison));
  return result;
}

Result<AuditRequest> audit_request_of(const Job& job, const Json& arguments) {
  AuditRequest request{.command = texts_of(arguments["command"]),
                       .scenario_path = arguments["path"].text(),
                       .allow_change = texts_of(arguments["allow_change"]),
                       .against = arguments["against"].text(),
                       .wants_tree = !arguments["attest"].is_null()};
  const std::string folder = folder_of_call(arguments);
  RETAKE_TRY(job.check_readable(folder));
  if (!is_folder(folder))
    return fail(Status::kBadInput, "there is no folder {}", printable(folder));
  RETAKE_ASSIGN(request.folder, real_path(folder));
  if (const auto level = severity_named(arguments["fail_on"].text())) request.fail_on = level;
  take(arguments["timeout_ms"], request.timeout_ms);
  if (request.command.empty()) RETAKE_TRY(check_scenario_id(job, request.scenario_path));
  if (!job.key_path.empty()) request.hide.push_back(job.key_path);
  if (!request.wants_tree) return request;
  const std::string& path = request.outputs.emplace_back(absolute_path(arguments["attest"].text()));
  RETAKE_TRY(job.check_writable(path));
  if (path_exists(path) && !arguments["overwrite"].is_true()) {
    return fail(Status::kBadInput, "attest: {} exists; choose another name, or add overwrite: true",
                printable(path));
  }
  RETAKE_TRY(check_output_path(path));
  return request;
}

Result<> add_attestation(const Job& job, const AuditRequest& request, const AuditResult& audited,
                         Json& result) {
  const Attestation attestation = attest(request, audited, job.options);
  RETAKE_ASSIGN(const std::string text, sign_attestation(attestation, job.key_path));
  RETAKE_TRY(write_output(request.outputs[0], text));
  result.set("attestation", Json::object({{"path", request.outputs[0]},
                                          {"signed", !job.key_path.empty()},
                                          {"fit_for_merge", attestation.merge_blockers.empty()},
                                          {"merge_blockers", attestation.merge_blockers}}));
  return {};
}

Result<Json> serve_audit(Job& job, const Json& arguments) {
  RETAKE_ASSIGN(const AuditRequest request, audit_request_of(job, arguments));
  RETAKE_TRY(job.admit(request.against.empty() ? 1 : 2));
  defer_interrupts();
  AuditResult audited = run_audit(request, job.options);
  Json result = result_of(audited.problems);
  result.set("status", result_with_status(audited.summary.status)["status"]);
  result.set("audit", audit::to_json(audited.summary));
  if (audited.tree && audited.capture) RETAKE_TRY(add_attestation(job, request, audited, result));
  if (audited.capture)
    add_capture(result, std::move(*audited.capture), job.file_stem + kCaptureSuffix);
  // The summary says what a reviewer needs, and the capture of a build is huge.
  result.erase("capture");
  return result;
}

}  // namespace

Checked<Scenario> scenario_of_call(const Json& document, const Json& arguments) {
  Checked<Scenario> scenario = scenario_from_json(document, folder_of_call(arguments));
  if (scenario) scenario->approved = true;
  return scenario;
}

Json result_of_run(const Job& job, capture::RunResult run) {
  for (const std::string& refusal : job.sampler.refusals())
    run.problems.push_back({Status::kRefused, refusal});
  Json result = result_of(run.problems);
  if (!run.unscripted.empty()) result.set("unscripted", result_of(run.unscripted)["problems"]);
  run.notes.insert(run.notes.end(), run.host_notices.begin(), run.host_notices.end());
  if (!run.notes.empty()) result.set("notes", run.notes);
  if (run.capture) add_capture(result, std::move(*run.capture), job.file_stem + kCaptureSuffix);
  return result;
}

void serve_call(Job& job, Tool::Kind kind, const Json& arguments) {
  if (kind == Tool::Kind::kLiveStart) return serve_live_run(job, arguments);
  Result<Json> result = kind == Tool::Kind::kRun     ? serve_run(job, arguments)
                        : kind == Tool::Kind::kTest  ? serve_test(job, arguments)
                        : kind == Tool::Kind::kAudit ? serve_audit(job, arguments)
                                                     : serve_compare(job, arguments);
  job.release();
  job.answer(result ? std::move(*result) : result_of(result.error()));
}

}  // namespace retake::cli::mcp
