#include "capture/plan/plan.h"

#include <gtest/gtest.h>

#include "capture/programs/owners.h"
#include "schemas/scenario/variables.h"
#include "schemas/scenario_reader.h"

namespace retake::capture {
namespace {

Plan plan_of(const std::string& text) {
  const Scenario scenario = parse_scenarios("/p/it.retake.yaml", text, {false}).value().at(0);
  std::vector<Problem> problems;
  Plan plan = make_plan(scenario, {}, problems);
  EXPECT_TRUE(problems.empty()) << to_error(problems).message;
  return plan;
}

template <typename... Verbs>
bool has_verbs(const Plan& plan) {
  size_t next = 0;
  return plan.steps.size() == sizeof...(Verbs) && (plan.steps[next++].step.is<Verbs>() && ...);
}

TEST(Plan, EveryFormIsOneListOfSteps) {
  using namespace verb;
  EXPECT_TRUE((has_verbs<StartService, RunSetupLine, BeginCapture, StartTarget, Type, verb::Run>(
      plan_of("command: /bin/cat\nsetup: a\nservices: [{name: s, command: /bin/cat}]\nsteps: "
              "[{type: b}, {run: c}]"))));
  EXPECT_TRUE((has_verbs<BeginCapture, RunShellLine, RunShellLine>(plan_of("shell: [a, b]"))));
  EXPECT_TRUE((has_verbs<BeginCapture, StartTarget, Send, Signal>(
      plan_of("script: a\nevents: [{at_ms: 0, type: input, data: b}, {at_ms: 5, type: signal, "
              "signal: INT}]"))));
}

TEST(Plan, ThePolicySeesEachCommandOfTheSteps) {
  const Plan plan = plan_of(
      "script: a\ninterpreter: /bin/cat\nsteps: [{run: b}, {start: {name: c, command: /bin/true "
      "d}}]");
  ASSERT_EQ(plan.commands.size(), 3U);
  EXPECT_EQ(plan.commands[1].executable, "/bin/sh");
  EXPECT_EQ(plan.commands[1].arguments, (std::vector<std::string>{"-c", "b"}));
  EXPECT_EQ(plan.commands[2].executable, "/bin/true");
}

TEST(Plan, NothingIsPlannedWithoutARequiredProgram) {
  const Plan plan = plan_of("requires: [sh, no-such-tool]\ncommand: no-such-tool");
  EXPECT_EQ(plan.missing_programs, std::vector<std::string>{"no-such-tool"});
  EXPECT_TRUE(plan.steps.empty());
}

TEST(Variables, ValuesAreNotExpandedAgain) {
  Variables variables{{{"home", "/h"}}, {{"P", "old"}}, {{"id", "{{home}}.x"}}};
  variables.set_environment({{"A", "{{env.P}}!"}, {"P", "{{home}}:{{env.P}}"}}, true);
  EXPECT_EQ(variables.expand("{{env.A}} {{stored.id}} {{{{home}} {{other}}"),
            "/h:old! {{home}}.x {{home}} {{other}}");
  EXPECT_EQ(variables.expand_known("{{{{home}}"), "{{{{home}}");
}

TEST(Owners, AProcessBelongsToItsSessionOrItsParents) {
  process::TreeScan tree;
  const auto add = [&](pid_t pid, pid_t parent, pid_t session) {
    tree.processes.push_back({pid, {.parent = parent, .session = session}});
  };
  add(10, 1, 10);
  add(11, 10, 11);  // It has started a session, and still has its parent.
  add(21, 1, 20);   // An orphan.
  add(30, 1, 30);   // A daemon.
  EXPECT_EQ(owners_of(tree, {10, 20}), (std::vector<pid_t>{10, 10, 20, 0}));
}

}  // namespace
}  // namespace retake::capture
