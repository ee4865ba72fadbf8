#include "cli/record/stabilize.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/text.h"
#include "cli/suite/repeats.h"
#include "compare/compare.h"
#include "report/diff_text.h"
#include "schemas/document/yaml.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

constexpr int kReplaysCompared = 4;
constexpr int kRoundsOfFixes = 3;

/// Without what only a replay has.
Capture as_seen_live(Capture capture) {
  if (!capture.terminal) return capture;
  capture.terminal->screens.clear();
  capture.terminal->steps.clear();
  capture.terminal->erased.clear();
  return capture;
}

class Steadier {
 public:
  Steadier(const std::string& path, const capture::RunOptions& options, const LiveRun& live)
      : path_(path),
        live_(live),
        // The date is the one that the person saw.
        settings_{.options = options,
                  .earlier = {.clock = utc_text(live.started_at) + "Z"},
                  .least_runs = kReplaysCompared} {}

  Steadied run(Json document) {
    result_.document = std::move(document);
    const Result<Scenario> scenario = scenario_at(path_, result_.document);
    if (!scenario) return refuse({scenario.error().status, scenario.error().message});
    SearchResult found = run_and_pin(*scenario, settings_, live_.capture.pins);
    std::optional<Problem> unlike = difference_from_live(*scenario, found);
    if (unlike && live_.capture.pins.random_seed && !shown_run(found).pins.random_seed) {
      settings_.needs_seed = true;
      found = run_and_pin(*scenario, settings_, live_.capture.pins);
      unlike = difference_from_live(*scenario, found);
    }
    if (unlike) return refuse(std::move(*unlike));
    if (!found.varying.empty()) try_fixes(*scenario, found);
    if (!found.varying.empty()) {
      return refuse({Status::kFailed, "replays differ in a way that retake cannot mend",
                     variation_report(*scenario, found.varying)});
    }
    if (!found.steady && found.problems.empty()) {
      return refuse({Status::kInconclusive, "the replays were interrupted"});
    }
    result_.problems = std::move(found.problems);
    result_.capture = std::move(found.steady);
    if (result_.capture) {
      for (std::string& note : notes_on_written(*result_.capture, {}))
        result_.notes.push_back(std::move(note));
    }
    if (found.date_unchecked)
      result_.notes.push_back(note_on_unchecked_date(*found.date_unchecked));
    return std::move(result_);
  }

 private:
  Steadied refuse(Problem problem) {
    result_.problems.push_back(std::move(problem));
    return std::move(result_);
  }

  static const Capture& shown_run(const SearchResult& found) {
    return found.steady ? *found.steady : found.varying.front();
  }

  /// No replay can have the very time or the generated values that the person saw. All else counts.
  std::optional<Problem> difference_from_live(const Scenario& scenario,
                                              const SearchResult& found) const {
    if (!found.steady && found.varying.empty()) return std::nullopt;
    SearchResult replays{.steady = as_seen_live(shown_run(found))};
    for (const auto* runs : {&found.varying, &found.others}) {
      for (const Capture& run : *runs) replays.others.push_back(as_seen_live(run));
    }
    Capture live = live_.has_secrets ? *replays.steady : as_seen_live(live_.capture);
    live.exit = live_.capture.exit;
    if (!unexplained_difference(scenario, live, replays, true)) return std::nullopt;
    const compare::Comparison comparison = compare::compare(live, *replays.steady, scenario.ignore);
    return Problem{
        Status::kFailed,
        format("the replay is unlike the run that you saw: {}", report::diff_summary(comparison)),
        report::diff_text(comparison)};
  }

  /// They are kept only where together they mend everything.
  void try_fixes(const Scenario& scenario, SearchResult& found) {
    Json document = result_.document;
    std::vector<report::SuggestedFix> applied;
    SearchResult tried = found;
    for (int round = 0; round < kRoundsOfFixes && !tried.varying.empty(); ++round) {
      const auto fixes = variation_between(scenario, tried.varying).fixes;
      report::apply_fixes(fixes, document);
      const Result<Scenario> mended = scenario_at(path_, document);
      if (fixes.empty() || !mended) return;
      applied.insert(applied.end(), fixes.begin(), fixes.end());
      tried = run_and_pin(*mended, settings_, {});
    }
    if (!tried.steady) return;
    for (const report::SuggestedFix& fix : applied) {
      result_.notes.push_back(format("added `{}: {}`, since replays differ there",
                                     report::key_of(fix.kind), fix.value));
    }
    result_.document = std::move(document);
    found = std::move(tried);
  }

  const std::string& path_;
  const LiveRun& live_;
  RepeatSettings settings_;
  Steadied result_;
};

}  // namespace

std::string scenario_file_text(const std::string& path, const Json& document) {
  // The steps come last, since they are the long part.
  Json ordered = document;
  std::stable_partition(ordered.members().begin(), ordered.members().end(),
                        [](const JsonMember& member) { return member.key != "steps"; });
  return to_lower(path).ends_with(".json") ? to_pretty_json(ordered) : to_yaml(ordered);
}

Result<Scenario> scenario_at(const std::string& path, const Json& document) {
  Checked<std::vector<Scenario>> scenarios =
      parse_scenarios(path, scenario_file_text(path, document));
  if (!scenarios) return fail(to_error(scenarios.error()));
  return std::move(scenarios->front());
}

Steadied stabilize_scenario(const std::string& path, Json document,
                            const capture::RunOptions& options, const LiveRun& live) {
  return Steadier(path, options, live).run(std::move(document));
}

}  // namespace retake::cli
