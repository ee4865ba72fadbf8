#include "cli/audit/base_scenarios.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "audit/findings/path_classes.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/worker.h"
#include "fsdiff/run_root.h"
#include "report/results_json.h"
#include "schemas/policy.h"

namespace retake::cli {
namespace {

Arguments arguments_of_base_test(const std::vector<std::string>& scenarios,
                                 const capture::RunOptions& options, const std::string& report) {
  Arguments arguments{.operands = scenarios,
                      .flags = {{"--sandbox", {"required"}}, {"--report", {"json=" + report}}}};
  // The system's policy comes first, and applies in any case.
  if (!options.policies.empty()) arguments.flags["--policy"] = {options.policies.back()->path};
  if (!options.pass_environment.empty()) arguments.flags["--pass-env"] = options.pass_environment;
  return arguments;
}

/// For a worker, whose view of the files it changes for good.
Result<> become_test_command(const sandbox::Throwaway& view, const std::vector<std::string>& hidden,
                             const std::string& scratch, const std::string& top,
                             const Arguments& arguments) {
  RETAKE_TRY(sandbox::enter_throwaway_view(view, scratch, hidden));
  const Fd nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (::chdir(top.c_str()) != 0 || ::dup2(nowhere.get(), STDOUT_FILENO) < 0 ||
      ::dup2(nowhere.get(), STDERR_FILENO) < 0) {
    return fail_errno("enter", top);
  }
  const std::vector<const CommandEntry*> commands = all_commands();
  const auto test = std::find_if(commands.begin(), commands.end(),
                                 [](const CommandEntry* one) { return one->name == "test"; });
  RETAKE_TRY((*test)->describe().run(arguments));
  return {};
}

}  // namespace

Result<std::vector<std::string>> scenarios_of_commit(audit::Repository& repository,
                                                     const std::string& commit) {
  RETAKE_ASSIGN(const auto files, repository.files_of(commit));
  std::vector<std::string> scenarios;
  for (const auto& [path, file] : files) {
    if (!path.starts_with(repository.prefix()) || !audit::is_scenario_file(path)) continue;
    // `retake test` passes over these.
    const std::string below = "/" + path.substr(repository.prefix().size());
    if (!contains(below, "/.") && !contains(below, "/node_modules/")) scenarios.push_back(path);
  }
  return scenarios;
}

Result<std::vector<report::ScenarioResult>> test_in_view(const sandbox::Throwaway& view,
                                                         const std::vector<std::string>& hidden,
                                                         const std::string& top,
                                                         const std::vector<std::string>& scenarios,
                                                         const capture::RunOptions& options) {
  RETAKE_ASSIGN(const auto scratch, fsdiff::RunRoot::create());
  const std::string path = scratch->paths().work() + "/report.json";
  RETAKE_ASSIGN(const std::string error, ask_worker([&] {
                  const Result<> done =
                      become_test_command(view, hidden, scratch->paths().root, top,
                                          arguments_of_base_test(scenarios, options, path));
                  return done ? std::string() : done.error().message;
                }));
  if (!error.empty()) return fail(Error{error});
  RETAKE_ASSIGN(const std::string text, read_file(path));
  std::vector<report::ScenarioResult> results;
  RETAKE_ASSIGN(const report::SuiteResult suite,
                report::read_json_report(text, "their report", [&](report::ScenarioResult one) {
                  results.push_back(std::move(one));
                }));
  if (suite.interrupted) return fail(Error{"they were interrupted"});
  return results;
}

}  // namespace retake::cli
