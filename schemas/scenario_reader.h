#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake {

struct ScenarioReadOptions {
  /// Off, no retake.yaml is looked for, and the project's folder is the scenario's.
  bool use_project_defaults = true;
};

/// A valid file, which holds its document once however many cases it has.
class ScenarioFile {
 public:
  static Checked<ScenarioFile> load(const std::string& path,
                                    const ScenarioReadOptions& options = {});
  /// The number of cases, or 1 where there are none.
  size_t size() const;
  Checked<Scenario> scenario(size_t index) const;

  struct Content;

 private:
  explicit ScenarioFile(std::shared_ptr<Content> content) : content_(std::move(content)) {}
  std::shared_ptr<Content> content_;
};

/// One Scenario for each of the file's cases, in its order, or one where it has none.
Checked<std::vector<Scenario>> load_scenarios(const std::string& path,
                                              const ScenarioReadOptions& options = {});
/// As load_scenarios, as if `text` (YAML or JSON) were the content of `path`.
Checked<std::vector<Scenario>> parse_scenarios(const std::string& path, std::string text,
                                               const ScenarioReadOptions& options = {});

/// A scenario that is in no file, so it has no defaults, no `cases` and no baseline. Relative paths
/// count from the absolute `folder`.
Checked<Scenario> scenario_from_json(const Json& document, const std::string& folder);

/// The scenario that has these three, made where its files cannot be seen. The values of `document`
/// must have their places.
Checked<Scenario> read_scenario_again(Json document, const Scenario::Origin& origin,
                                      const DocumentSources& sources);

/// The nearest retake.yaml at or above an absolute folder, or "". One that somebody else left in a
/// folder such as /tmp has no say.
std::string find_project_file(std::string folder);

/// Whether a search of a folder takes this file: NAME.retake.yaml, .yml or .json.
bool is_scenario_name(std::string_view file_name);
/// The path without ".retake.yaml", or without its extension where it is named otherwise.
std::string scenario_stem(std::string_view scenario_path);
/// STEM.baseline.json, or STEM.CASE.baseline.json.
std::string baseline_path_of(std::string_view scenario_path, std::string_view case_name = "");

}  // namespace retake
