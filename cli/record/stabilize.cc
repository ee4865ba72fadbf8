#include "cli/record/stabilize.h"

#include <algorithm>

#include "base/text.h"
#include "cli/interrupts.h"
#include "compare/compare.h"
#include "report/flakiness.h"
#include "schemas/document/yaml.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

constexpr int kReplaysCompared = 4;
constexpr int kRoundsOfFixes = 3;
constexpr const char* kRecordedClock = "2020-01-01T00:00:00Z";
/// Unlike the first in every field, the day of the week included.
constexpr const char* kOtherClock = "2021-07-19T13:47:29.517Z";

struct ReplayTest {
  std::vector<Capture> captures;
  std::vector<Problem> problems;
  report::Variation variation;
  bool steady() const { return problems.empty() && variation.items.empty(); }
};

Json with_key(Json document, const char* key, Json value) {
  document.set(key, std::move(value));
  return document;
}

class Steadier {
 public:
  Steadier(const std::string& path, const capture::RunOptions& options)
      : path_(path), options_(options) {}

  Steadied run(Json document) {
    ReplayTest test = replay(document, kReplaysCompared);
    if (test.problems.empty()) {
      const bool shows_time = depends_on_clock(document);
      if (shows_time || !test.steady()) try_virtual_sources(document, test, shows_time);
    }
    if (!test.steady()) try_fixes(document, test);
    if (cancelled_) test.problems = {{Status::kInconclusive, "the replays were interrupted"}};
    if (test.steady()) {
      result_.capture = std::move(test.captures.front());
    } else if (test.problems.empty()) {
      test.problems.push_back({Status::kFailed, "replays differ in a way that retake cannot mend",
                               report::variation_text(test.variation)});
    }
    result_.problems = std::move(test.problems);
    result_.document = std::move(document);
    return std::move(result_);
  }

 private:
  ReplayTest replay(const Json& document, int times) {
    ReplayTest test;
    const Result<Scenario> scenario = scenario_at(path_, document);
    if (!scenario) return {.problems = {{scenario.error().status, scenario.error().message}}};
    while (times-- > 0) {
      cancelled_ = cancelled_ || interrupt_pending();
      if (cancelled_) return {.problems = {{Status::kInconclusive, "interrupted"}}};
      capture::RunResult run = capture::run_scenario(*scenario, options_);
      cancelled_ = run.cancelled_by != 0;
      run.problems.insert(run.problems.end(), run.unscripted.begin(), run.unscripted.end());
      if (!run.problems.empty() || !run.capture) return {.problems = std::move(run.problems)};
      test.captures.push_back(std::move(*run.capture));
    }
    std::vector<const Capture*> captures;
    for (const Capture& capture : test.captures) captures.push_back(&capture);
    test.variation = report::find_variation(captures, scenario->ignore);
    return test;
  }

  /// Replays within one second cannot show this, but tomorrow's would.
  bool depends_on_clock(const Json& document) {
    const Json seeded = with_key(document, "random_seed", 1);
    const auto run_at = [&](const char* clock) {
      return replay(with_key(seeded, "clock", clock), 1).captures;
    };
    const auto alike = [](const std::vector<Capture>& a, const std::vector<Capture>& b) {
      return compare::compare(a[0], b[0]).differences.empty();
    };
    const std::vector<Capture> first = run_at(kRecordedClock);
    if (first.empty()) return false;
    const std::vector<Capture> later = run_at(kOtherClock);
    if (later.empty() || alike(first, later)) return false;
    const std::vector<Capture> again = run_at(kRecordedClock);
    return !again.empty() && alike(first, again);
  }

  void try_virtual_sources(Json& document, ReplayTest& test, bool needs_clock) {
    for (const auto& [clock, seed] : {std::pair{false, true}, {true, false}, {true, true}}) {
      if (needs_clock && !clock) continue;
      Json candidate = document;
      if (clock) candidate.set("clock", kRecordedClock);
      if (seed) candidate.set("random_seed", 1);
      ReplayTest tried = replay(candidate, kReplaysCompared);
      if (!tried.steady()) continue;
      if (clock) note("clock: " + std::string(kRecordedClock), "the run depends on the time");
      if (seed) note("random_seed: 1", "the run depends on random numbers");
      document = std::move(candidate);
      test = std::move(tried);
      return;
    }
  }

  /// They are kept only where together they mend everything.
  void try_fixes(Json& document, ReplayTest& test) {
    Json candidate = document;
    std::vector<report::SuggestedFix> applied;
    ReplayTest tried = test;
    for (int round = 0; round < kRoundsOfFixes && !tried.variation.fixes.empty(); ++round) {
      const std::vector<report::SuggestedFix>& fixes = tried.variation.fixes;
      report::apply_fixes(fixes, candidate);
      applied.insert(applied.end(), fixes.begin(), fixes.end());
      tried = replay(candidate, kReplaysCompared);
    }
    if (!tried.steady()) return;
    for (const report::SuggestedFix& fix : applied) {
      note(format("{}: {}", report::key_of(fix.kind), fix.value), "replays differ there");
    }
    document = std::move(candidate);
    test = std::move(tried);
  }

  void note(const std::string& what, const char* why) {
    result_.additions.push_back(format("added `{}`, since {}", what, why));
  }

  const std::string& path_;
  const capture::RunOptions& options_;
  Steadied result_;
  bool cancelled_ = false;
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
                            const capture::RunOptions& options) {
  return Steadier(path, options).run(std::move(document));
}

}  // namespace retake::cli
