#include "cli/mcp/save.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/mcp/replay_scenario.h"
#include "cli/mcp/results.h"
#include "cli/output.h"
#include "cli/suite/pool.h"
#include "compare/compare.h"
#include "report/diff_text.h"
#include "schemas/capture_file.h"
#include "schemas/document/yaml.h"
#include "schemas/scenario_reader.h"

namespace retake::cli::mcp {
namespace {

Result<report::ScenarioResult> write_first_baseline(Job& job, const std::string& path,
                                                    std::int64_t repeat) {
  EntryLoader loader;
  RETAKE_ASSIGN(const Selection selection, select_scenarios({.operands = {path}}, loader));
  TestOptions options{.run = job.options, .update = true, .repeat = repeat};
  options.run.driver = nullptr;
  options.run.network.live_route = nullptr;
  options.run.evidence = false;
  std::optional<report::ScenarioResult> result;
  const auto on_answer = [&](size_t, TestAnswer answer) {
    result = std::move(answer.result);
    return true;
  };
  RETAKE_TRY(run_in_workers(selection.entries, loader, options, 1, {[](size_t) {}, on_answer}));
  if (!result) return fail(Error{"the run was interrupted"});
  return std::move(*result);
}

/// A step that failed may have had an effect that the replay lacks.
void compare_with_original(const Capture& original, const std::string& baseline_path, Json& saved) {
  const Result<Capture> baseline = read_capture(baseline_path);
  if (!baseline) return;
  const compare::Comparison comparison = compare::compare(original, *baseline, {});
  saved.set("same_as_the_run", comparison.differences.empty());
  if (!comparison.differences.empty()) saved.set("diff", report::diff_text(comparison));
}

Result<Json> save_scenario(Job& job, Json scenario, const std::optional<Capture>& capture,
                           const Json& arguments) {
  RETAKE_TRY(check_save(job, arguments));
  const std::string path = absolute_path(arguments["save"].text());
  // A second run shows that the baseline is no accident.
  const std::int64_t repeat = arguments["repeat"].integer().value_or(2);
  RETAKE_TRY(job.admit(repeat));
  const auto& policies = job.options.policies;
  if (std::any_of(policies.begin(), policies.end(),
                  [](const Policy* one) { return one->require_approval; })) {
    scenario.set("approved", true);
  }
  const Result<std::string> old = read_file(path);
  RETAKE_TRY(write_output(path, to_yaml(scenario), Stored::kScenario));
  const Result<report::ScenarioResult> test = write_first_baseline(job, path, repeat);
  job.release();
  if (!test || report::status_of(test->outcome) != Status::kPassed) {
    RETAKE_TRY(old ? write_file_atomically(path, *old) : remove_tree(path));
    return test.map(result_of_test);
  }
  Json saved = result_with_status(Status::kPassed);
  saved.set("path", path);
  if (!test->notes.empty()) saved.set("notes", test->notes);
  if (test->baseline_path.empty()) return saved;
  saved.set("baseline_path", absolute_path(test->baseline_path));
  if (capture) compare_with_original(*capture, test->baseline_path, saved);
  return saved;
}

}  // namespace

Result<> check_save(const Job& job, const Json& arguments) {
  if (arguments["save"].is_null()) return {};
  const std::string path = absolute_path(arguments["save"].text());
  if (!path.ends_with(kReplaySuffix))
    return fail(Status::kBadInput, "save: the name must end in {}", kReplaySuffix);
  for (const std::string& file : {path, baseline_path_of(path)}) {
    RETAKE_TRY(job.check_writable(file));
    if (path_exists(file) && !arguments["overwrite"].is_true()) {
      return fail(Status::kBadInput, "save: {} exists; choose another name, or add overwrite: true",
                  printable(file));
    }
  }
  return check_output_path(path, Stored::kScenario);
}

void add_replay(Job& job, Json document, const std::optional<Capture>& capture,
                const Json& arguments, Json& result) {
  job.sampler.add_routes(document);
  std::map<std::string, std::string> secrets;
  const Json scenario = without_secrets(std::move(document), &secrets);
  const std::string path = job.file_stem + kReplaySuffix;
  if (write_file(path, to_yaml(scenario), 0600)) result.set("scenario_path", path);
  result.set("scenario", scenario);
  if (arguments["save"].is_null()) return;
  // The scenario inherits them, and this worker serves no other call.
  for (const auto& [name, value] : secrets) ::setenv(name.c_str(), value.c_str(), 1);
  const Result<Json> saved = save_scenario(job, scenario, capture, arguments);
  const Json& status = result.set("saved", saved ? *saved : result_of(saved.error()))["status"];
  if (result["status"].text() == "passed") result.set("status", Json(status));
}

}  // namespace retake::cli::mcp
