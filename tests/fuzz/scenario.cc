#include "schemas/document/yaml.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario_reader.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {

void try_input(std::string_view input) {
  const std::string path = "/nowhere/it.retake.yaml";
  const auto scenarios = parse_scenarios(path, std::string(input), {.use_project_defaults = false});
  if (!scenarios) {
    require(to_error(scenarios.error()).status == Status::kBadInput, "a refusal says why");
    return;
  }
  const Scenario& scenario = scenarios->front();
  require(scenario.has_target() || scenario.steps, "a scenario has a target");
  for (const Step& step : scenario.steps.value_or(std::vector<Step>{})) (void)describe(step);
  (void)to_yaml(scenario.document);
}

}  // namespace retake::fuzz
