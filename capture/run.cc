#include "capture/run.h"

#include <algorithm>

#include "base/text.h"
#include "capture/executor.h"
#include "capture/expectations.h"
#include "capture/failure_state.h"
#include "capture/isolation/container.h"
#include "capture/normalize.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

template <typename T>
void append_all(std::vector<T>& list, std::vector<T> more) {
  std::move(more.begin(), more.end(), std::back_inserter(list));
}

Problem problem_from(const Error& error) {
  const size_t end = error.message.find('\n');
  return {error.status, error.message.substr(0, end),
          end == std::string::npos ? "" : error.message.substr(end + 1)};
}

Problem normalized(Problem problem, const normalize::Normalizer& normalizer) {
  problem.summary = normalizer.secrets_only(problem.summary);
  problem.detail = normalizer.text(problem.detail, normalize::Completeness::kCut);
  return problem;
}

bool is_ignored(const Scenario& scenario, std::optional<Dimension> dimension) {
  const auto& ignored = scenario.ignore.dimensions;
  return std::find(ignored.begin(), ignored.end(), dimension) != ignored.end();
}

/// A capture with a gap cannot show that nothing changed there.
void add_gaps(const Scenario& scenario, const Capture& capture, std::vector<Problem>& problems) {
  for (const Truncation& cut : capture.truncations) {
    if (is_ignored(scenario, cut.dimension)) continue;
    problems.push_back(
        {Status::kInconclusive,
         format("the {} dimension is truncated, because limits.{} was passed; raise it",
                name_of(cut.dimension), cut.limit)});
  }
  for (const Unobserved& unknown : capture.residual_unknowns) {
    if (is_ignored(scenario, dimension_named(unknown.scope))) continue;
    problems.push_back(
        {Status::kInconclusive, format("not observed ({}): {}", unknown.scope, unknown.reason)});
  }
}

void add_network(RunHost& stage, const normalize::Normalizer& normalizer, Nanos started,
                 RunResult& result) {
  Capture& capture = *result.capture;
  Network::Record record = stage.network->finish(normalizer, result.problems.empty());
  capture.protocol_events = std::move(record.events);
  capture.shim_calls = std::move(record.shim_calls);
  const std::int64_t bucket = stage.scenario.normalization.time_bucket_ms;
  for (const Nanos time : record.event_times) {
    const std::int64_t at_ms = std::max<Nanos>(0, time - started) / kMillisecond;
    capture.evidence->protocol_times_ms.push_back(at_ms - at_ms % bucket);
  }
  append_all(capture.truncations, std::move(record.truncations));
  append_all(capture.evidence->limitations, std::move(record.limitations));
  append_all(result.problems, std::move(record.problems));
  append_all(result.notes, std::move(record.notes));
  if (!stage.scenario.expect.unscripted) result.unscripted = std::move(record.unscripted);
}

void add_verdict(RunHost& stage, const normalize::Normalizer& normalizer, RunResult& result) {
  const Observation& observation = stage.observation;
  const auto& cause = stage.session->interruption();
  if (cause && cause->fault) {
    result.problems.push_back(normalized(*cause->fault, normalizer));
    return;
  }
  if (observation.failure_state)
    result.problems.push_back(explain(*observation.failure_state, normalizer));
  if (observation.exit.reason == ExitReason::kCancelled) return;
  append_all(result.problems,
             check_expectations(stage.scenario, *result.capture, stage.surroundings, normalizer));
}

void clean_up(RunHost& stage, bool tree_ended, RunResult& result) {
  stage.reaper->dismiss();
  std::map<std::string, std::string> cleanup;
  std::vector<Unobserved> unknowns;
  cleanup["owned_process_group"] = tree_ended ? "verified" : "unverified";
  if (!tree_ended) unknowns.push_back({"cleanup", "not every process was seen to end"});
  if (stage.options.keep) result.kept_path = stage.workspace->keep().value_or("");
  cleanup["temporary_root"] = result.kept_path.empty() ? "removed" : "kept";
  if (!stage.workspace->remove()) {
    cleanup["temporary_root"] = "left";
    unknowns.push_back({"cleanup", "the run's temporary root could not be removed"});
  }
  stage.run_sandbox->log("cleanup", cleanup);
  if (!result.capture) return;
  result.capture->evidence->cleanup = std::move(cleanup);
  append_all(result.capture->residual_unknowns, std::move(unknowns));
  if (!stage.scenario.unknown_registry_approved) return;
  for (const Unobserved& unknown : result.capture->residual_unknowns) {
    stage.run_sandbox->log("residual_unknown",
                           {{"scope", unknown.scope}, {"reason", unknown.reason}});
  }
}

void perform_and_judge(RunHost& stage, RunResult& result) {
  Executor executor(stage);
  const auto not_started = executor.run();
  // TMPDIR and an audit's view of its folder last only as long as the reaper.
  if (!stage.options.audit && stage.scenario.expect.files.empty()) stage.reaper->dismiss();
  const normalize::Normalizer normalizer = stage.normalizer();
  Services::Record services = stage.services->finish(normalizer);
  result.problems = std::move(services.problems);
  if (auto tampered = stage.run_sandbox->undo_tampering()) result.problems.push_back(*tampered);
  if (not_started) {
    if (result.problems.empty()) result.problems.push_back(normalized(*not_started, normalizer));
  } else {
    Capture& capture = result.capture.emplace(
        normalize_observation(stage.observation, stage.scenario, normalizer));
    capture.evidence = gather_evidence(stage, executor, normalizer);
    capture.evidence->service_logs = std::move(services.logs);
    capture.processes.services = std::move(services.events);
    if (stage.tracing) stage.tracing->finish(normalizer, capture);
    if (stage.options.inspect) {
      stage.options.inspect(stage.observation.files_before, stage.observation.files_after,
                            normalizer);
    }
    add_verdict(stage, normalizer, result);
    add_network(stage, normalizer, executor.log().started_at(), result);
    append_all(result.notes, stage.observation.notes);
    append_all(result.notes, normalizer.warnings());
    for (const std::string& root : stage.missing_roots()) {
      result.notes.push_back(normalizer.secrets_only(format(
          "filesystem_roots: {} never existed, so nothing was observed there", printable(root))));
    }
  }
  clean_up(stage, executor.tree_ended(), result);
  if (result.capture) add_gaps(stage.scenario, *result.capture, result.problems);
}

}  // namespace

Status RunResult::status() const {
  Status combined = Status::kPassed;
  for (const Problem& problem : problems) combined = combine(combined, problem.status);
  return combined;
}

RunResult run_scenario(const Scenario& scenario, const RunOptions& options) {
  if (needs_container(scenario)) return run_in_container(scenario, options);
  RunResult result;
  RunHost stage(scenario, options, resolve_launch(scenario, options, result.problems));
  if (result.problems.empty()) {
    if (const auto built = stage.build(); !built) {
      result.problems.push_back(problem_from(built.error()));
    }
  }
  if (result.problems.empty()) {
    result.host_notices = stage.run_sandbox->notices();
    perform_and_judge(stage, result);
  } else {
    for (Problem& problem : result.problems) problem = normalized(problem, stage.normalizer());
  }
  result.cancelled_by = stage.cancelled_by;
  return result;
}

std::vector<Problem> check_scenario(const Scenario& scenario, const RunOptions& options) {
  if (needs_container(scenario)) return check_for_container(scenario, options);
  std::vector<Problem> problems;
  const RunHost stage(scenario, options, resolve_launch(scenario, options, problems));
  if (const auto network = Network::load(scenario, options); !network) {
    problems.push_back(problem_from(network.error()));
  }
  if (problems.empty()) {
    if (const auto allowed = RunSandbox::decide(scenario, options, stage.launch, true); !allowed) {
      problems.push_back(problem_from(allowed.error()));
    }
  }
  for (Problem& problem : problems) problem = normalized(problem, stage.normalizer());
  return problems;
}

}  // namespace retake::capture
