#include "base/text.h"
#include "capture/run.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/program_use.h"
#include "cli/reporting/suite_reporter.h"
#include "cli/suite/baseline.h"
#include "cli/suite/selection.h"
#include "cli/target_flags.h"
#include "report/escaping.h"
#include "schemas/policy.h"

namespace retake::cli {
namespace {

std::vector<Problem> problems_of_entry(const SuiteEntry& entry, EntryLoader& loader,
                                       const capture::RunOptions& options) {
  const auto scenario = loader.scenario(entry);
  if (!scenario) return scenario.error();
  if (scenario->skip) return {};
  auto problems = capture::check_scenario(*scenario, options);
  for (Problem& problem : problems) {
    if (problem.place.file.empty()) problem.place = {entry.path};
    if (!entry.case_name.empty()) problem.summary += format(" (case {})", entry.case_name);
  }
  if (const auto baseline = read_baseline(*scenario); !baseline) {
    problems.push_back({Status::kBadInput, baseline.error().message});
  }
  return problems;
}

Result<Status> check_command(const Arguments& arguments) {
  RETAKE_ASSIGN(const TargetOptions target, read_target_flags(arguments));
  const Criteria criteria{.operands = arguments.operands};
  EntryLoader loader;
  RETAKE_ASSIGN(const Selection selection, select_scenarios(criteria, loader));
  say_orphans(selection.orphans);
  const bool policy_alone = arguments.has("--policy") && arguments.operands.empty();
  if (selection.matched == 0 && !policy_alone) return empty_selection_error(criteria, selection);

  Status status = Status::kPassed;
  // Only a run can show that a name which no scenario spells out is unused.
  if (!arguments.has("--allow-unused-programs")) {
    RETAKE_TRY(refuse_misspelt_programs(target.run, selection.program_names));
  }
  size_t faulty = 0;
  for (const auto& entry : selection.entries) {
    const Status own = say_problems(problems_of_entry(entry, loader, target.run));
    if (own != Status::kPassed) ++faulty;
    status = combine(status, own);
  }
  std::string text;
  for (const Policy& policy : *target.policies) {
    text += format("the policy {} is valid\n", report::safe_line(policy.path));
  }
  text += format("{} checked: {}\n", count_of(selection.entries.size(), "scenario"),
                 faulty == 0 ? "no problems" : format("{} with problems", faulty));
  RETAKE_TRY(print(text));
  return status;
}

Command describe_check() {
  Command command{.usage = "[PATH...]",
                  .description =
                      "Validates scenarios, their baselines and the policy, and starts nothing. It "
                      "finds what test would refuse: wrong keys, a missing program, file or "
                      "variable, and what the policy forbids. PATH is as for test.",
                  .most_operands = kAnyNumber,
                  .run = check_command};
  add_program_flags(command);
  add_target_flags(command);
  return command;
}

const CommandEntry kCheckEntry("check", "Validate scenarios and policy without starting anything",
                               describe_check);

}  // namespace
}  // namespace retake::cli
