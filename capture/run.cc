#include "capture/run.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "capture/executor.h"
#include "capture/exit_checks.h"
#include "capture/expectations.h"
#include "capture/failure_state.h"
#include "capture/isolation/container.h"
#include "capture/learn_secrets.h"
#include "capture/network/new_cassette.h"
#include "capture/normalize.h"
#include "capture/tracing/trace_report.h"
#include "schemas/excerpt.h"
#include "schemas/names.h"
#include "schemas/text_test.h"

namespace retake::capture {
namespace {

template <typename T>
void append_all(std::vector<T>& list, std::vector<T> more) {
  std::move(more.begin(), more.end(), std::back_inserter(list));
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
void add_gaps(const Scenario& scenario, RunResult& result) {
  const Capture& capture = *result.capture;
  std::vector<Problem>& problems = result.problems;
  for (const Truncation& cut : capture.truncations) {
    if (is_ignored(scenario, cut.dimension)) continue;
    const char* cure =
        cut.limit == kLimitOfTerminal ? "print less, or set `stdio: pipes`" : "raise it";
    problems.push_back(
        {Status::kInconclusive, format("the {} dimension is truncated, because {} was passed; {}",
                                       name_of(cut.dimension), limit_in_words(cut.limit), cure)});
  }
  for (const Unobserved& unknown : capture.residual_unknowns) {
    if (is_ignored(scenario, dimension_named(unknown.scope))) continue;
    std::string text = format("not observed ({}): {}", unknown.scope, unknown.reason);
    // Nobody asked for what a default run observes, so its gaps count only once it is compared.
    if (capture.observe == Observe::kEffects &&
        dimension_named(unknown.scope) == Dimension::kAccess) {
      result.notes.push_back(text + ". `compare: {ignore: [access]}` leaves that out");
    } else {
      problems.push_back({Status::kInconclusive, std::move(text)});
    }
  }
}

void add_network(RunHost& host, const normalize::Normalizer& normalizer, Nanos started,
                 RunResult& result) {
  Capture& capture = *result.capture;
  Network::Record record = host.network().finish(normalizer);
  result.cassette = std::move(record.cassette);
  capture.protocol_events = std::move(record.events);
  capture.shim_calls = std::move(record.shim_calls);
  const std::int64_t bucket = host.scenario.normalization.time_bucket_ms;
  for (const Nanos time : record.event_times) {
    const std::int64_t at_ms = std::max<Nanos>(0, time - started) / kMillisecond;
    capture.evidence->protocol_times_ms.push_back(at_ms - at_ms % bucket);
  }
  append_all(capture.truncations, std::move(record.truncations));
  append_all(capture.evidence->limitations, std::move(record.limitations));
  append_all(result.problems, std::move(record.problems));
  append_all(result.notes, std::move(record.notes));
  if (!host.scenario.expect.unscripted) result.unscripted = std::move(record.unscripted);
}

void add_verdict(RunHost& host, const Observation& observation,
                 const std::vector<OutputText>& raw_texts, const normalize::Normalizer& normalizer,
                 RunResult& result) {
  const auto& cause = host.run_loop().interruption();
  if (cause && cause->fault) {
    result.problems.push_back(normalized(*cause->fault, normalizer));
    return;
  }
  if (observation.failure_state)
    result.problems.push_back(explain(*observation.failure_state, normalizer));
  append_all(result.problems, commands_not_found(host.scenario, observation, *result.capture));
  if (observation.exit.reason == ExitReason::kCancelled) return;
  result.unexpected_exits = unexpected_exits(host.scenario, observation);
  append_all(result.problems, check_expectations(host.scenario, *result.capture, raw_texts,
                                                 host.layout, normalizer));
}

void clean_up(RunHost& host, bool tree_ended, RunResult& result) {
  host.reaper().dismiss();
  std::map<std::string, std::string> cleanup;
  std::vector<Unobserved> unknowns;
  cleanup["owned_process_group"] = tree_ended ? "verified" : "unverified";
  if (!tree_ended) unknowns.push_back({"cleanup", "not every process was seen to end"});
  if (host.options.keep) result.kept_path = host.root().keep().value_or("");
  cleanup["temporary_root"] = result.kept_path.empty() ? "removed" : "kept";
  if (!host.remove_root()) {
    cleanup["temporary_root"] = "left";
    unknowns.push_back({"cleanup", "the run's temporary root could not be removed"});
  }
  host.sandbox().log("cleanup", cleanup);
  if (!result.capture) return;
  result.capture->evidence->cleanup = std::move(cleanup);
  append_all(result.capture->residual_unknowns, std::move(unknowns));
  if (!host.scenario.unknown_registry_approved) return;
  for (const Unobserved& unknown : result.capture->residual_unknowns) {
    host.sandbox().log("residual_unknown", {{"scope", unknown.scope}, {"reason", unknown.reason}});
  }
}

void perform_and_judge(RunHost& host, RunResult& result) {
  Executor executor(host);
  if (host.options.before_start) host.options.before_start();
  const auto not_started = executor.run();
  Observation& observation = executor.observation();
  // TMPDIR and an audit's view of its folder last only as long as the reaper.
  if (!host.options.audit && host.scenario.expect.files.empty()) host.reaper().dismiss();
  const normalize::Normalizer normalizer = learn_secrets(host.normalizer(), observation);
  Services::Record services = host.services().finish(normalizer);
  result.problems = std::move(services.problems);
  if (auto tampered = host.sandbox().undo_tampering()) result.problems.push_back(*tampered);
  if (not_started) {
    if (result.problems.empty()) result.problems.push_back(normalized(*not_started, normalizer));
  } else {
    const std::vector<OutputText> raw_texts = raw_texts_for(host.scenario.expect, observation);
    Capture& capture =
        result.capture.emplace(normalize_observation(observation, host.scenario, normalizer));
    capture.version = host.options.capture_version;
    capture.evidence = gather_evidence(host, executor, normalizer);
    capture.evidence->service_logs = std::move(services.logs);
    capture.processes.services = std::move(services.events);
    capture.observe = observed_level(host.scenario, host.options);
    if (host.tracing() != nullptr) host.tracing()->finish(normalizer, capture);
    if (capture.evidence->has_forced_switch()) {
      result.notes.emplace_back(
          "a program stayed busy for so long that retake went on at a moment that depends on the "
          "host's speed, so only repeats can show that this run repeats");
    }
    if (!host.why_untraced().empty()) report_untraced(host.why_untraced(), capture);
    if (host.options.inspect) {
      host.options.inspect(observation.files_before, observation.files_after, normalizer);
    }
    add_network(host, normalizer, executor.log().started_at(), result);
    if (result.cassette) result.cassette->exits = unchecked_exits(observation);
    add_verdict(host, observation, raw_texts, normalizer, result);
    if (host.options.excerpts && capture.version > 1 && !text_format_of(host.scenario.origin.path))
      excerpt_bulky_output(capture);
    split_joined_output(capture);
    append_all(result.notes, observation.notes);
    append_all(result.notes, normalizer.warnings());
    for (const std::string& root : host.missing_roots()) {
      std::string text = normalizer.secrets_only(format(
          "filesystem_roots: {} never existed, so nothing was observed there", printable(root)));
      // The workspace and HOME are observed anyway, so a misspelt root in them hides nothing.
      if (is_within(root, host.layout.seen.root)) {
        result.notes.push_back(std::move(text));
      } else {
        result.problems.push_back({Status::kFailed, text + "; correct it, or name its parent"});
      }
    }
  }
  clean_up(host, executor.tree_ended(), result);
  if (result.capture) add_gaps(host.scenario, result);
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
  RunHost host(scenario, options, make_plan(scenario, options, result.problems));
  if (const auto& missing = host.plan.missing_programs; !missing.empty()) {
    result.skip_reason = format("requires {}, which {} not installed", join(missing, ", "),
                                missing.size() == 1 ? "is" : "are");
    result.problems.push_back(
        {Status::kInconclusive, "the scenario " + result.skip_reason, "", {scenario.origin.path}});
  }
  if (result.problems.empty()) {
    if (const auto built = host.build(); !built) {
      result.problems.push_back(to_problem(built.error()));
    }
  }
  if (result.problems.empty()) {
    result.host_notices = host.sandbox().notices();
    perform_and_judge(host, result);
  } else {
    for (Problem& problem : result.problems) problem = normalized(problem, host.normalizer());
  }
  result.cancelled_by = host.cancelled_by();
  return result;
}

std::vector<Problem> check_scenario(const Scenario& scenario, const RunOptions& options) {
  if (needs_container(scenario)) return check_for_container(scenario, options);
  std::vector<Problem> problems;
  const RunHost host(scenario, options, make_plan(scenario, options, problems));
  if (const auto network = Network::load(scenario, options); !network) {
    problems.push_back(to_problem(network.error()));
  }
  if (problems.empty() && host.plan.missing_programs.empty()) {
    if (const auto allowed = RunSandbox::decide(scenario, options, host.plan, true); !allowed) {
      problems.push_back(to_problem(allowed.error()));
    }
  }
  for (Problem& problem : problems) problem = normalized(problem, host.normalizer());
  return problems;
}

}  // namespace retake::capture
