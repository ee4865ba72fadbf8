// Finds a scenario's defaults, and lays the file and each of its cases over them.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/path.h"
#include "base/sha256.h"
#include "schemas/scenario/internal.h"
#include "schemas/scenario_reader.h"
#include "schemas/tables.h"
#include "schemas/text/internal.h"

namespace retake {

struct ScenarioFile::Content {
  Checker checker;
  Scenario::Origin origin;
  Json shared;
  Json cases;
  std::optional<TextTest> text;
};

namespace {

using ScenarioContent = ScenarioFile::Content;
using Refusal = tl::unexpected<std::vector<Problem>>;

constexpr std::string_view kScenarioSuffixes[] = {".retake.yaml", ".retake.yml", ".retake.json"};

/// Maps merge, null removes, and all else replaces. A null with nothing to remove is kept, so that
/// its key is still checked.
void merge_values(Json& lower, const Json& upper) {
  if (!lower.is_object() || !upper.is_object()) {
    lower = upper;
    return;
  }
  lower.line = upper.line;
  lower.column = upper.column;
  std::map<std::string, size_t> positions;
  for (const JsonMember& member : lower.members()) positions.emplace(member.key, positions.size());
  for (const JsonMember& member : upper.members()) {
    const auto found = positions.find(member.key);
    if (found == positions.end()) {
      lower.members().push_back(member);
      continue;
    }
    JsonMember& existing = lower.members()[found->second];
    merge_values(existing.value, member.value);
    existing.line = member.value.is_null() ? -1 : member.line;
    existing.column = member.column;
  }
  std::erase_if(lower.members(), [](const JsonMember& member) { return member.line < 0; });
}

/// As merge_values, but a target in one form replaces a target in another.
void lay_over(Checker& checker, Json& lower, const Json& upper) {
  const auto gives = [&](std::string_view key) { return !upper[key].is_null(); };
  if (gives("command") && gives("arguments")) {
    checker.report(upper["arguments"], "arguments",
                   "\"command\" holds its own; put them there, or use \"executable\"");
  }
  if (gives("command") || gives("executable") || gives("script") || gives("shell")) {
    for (const char* key : {"command", "executable", "script", "shell"}) lower.erase(key);
  }
  if (gives("command") || gives("shell")) lower.erase("arguments");
  merge_values(lower, upper);
}

bool check_is_map(Checker& checker, const Json& value, std::string_view key) {
  if (value.is_object()) return true;
  checker.report(value, key,
                 value.is_null() ? "the scenario is empty; start with \"command: PROGRAM\""
                                 : "expected a map of a scenario's keys, such as \"command\"");
  return false;
}

std::optional<Json> load_defaults(ScenarioContent& content) {
  std::string path = find_project_file(content.origin.folder);
  if (path.empty()) return Json::object();
  content.origin.project_folder = parent_path(path);
  if (!content.origin.path.starts_with('/')) path = relative_path(path, absolute_path("."));
  std::optional<Json> project = content.checker.load(path);
  if (!project) return std::nullopt;
  hide_secrets(content.checker, {&*project});
  if (!project->is_null()) content.checker.check(*project, kProjectShape);
  Json* defaults = project->find("defaults");
  return defaults != nullptr ? std::move(*defaults) : Json::object();
}

size_t weight_of(const Json& value) {
  size_t weight = 128 + value.text().size();
  for (const Json& item : value.items()) weight += weight_of(item);
  for (const JsonMember& member : value.members()) {
    weight += member.key.size() + weight_of(member.value);
  }
  return weight;
}

void split_off_cases(ScenarioContent& content) {
  constexpr size_t kMostRepeatedWeight = size_t{1} << 30;
  Json* cases = content.shared.find("cases");
  if (cases == nullptr || cases->is_null()) return;
  content.cases = std::move(*cases);
  content.shared.erase("cases");
  // Only the names and their number: each case's keys are checked once they are merged.
  Shape names = field_named(kScenarioShape, "cases")->shape;
  names.first = &shape::kAny;
  names.min = 1;
  content.checker.check(content.cases, names, "cases");
  if (weight_of(content.shared) * content.cases.members().size() > kMostRepeatedWeight) {
    content.checker.report(content.cases, "cases",
                           "with the keys that they share, the cases come to more than the limit "
                           "of 1 GB; split the file, or move content to files");
    content.cases = nullptr;
  }
}

/// False where there is nothing to build scenarios from.
bool prepare(ScenarioContent& content, const std::string& path, const std::optional<Json>& document,
             const ScenarioReadOptions& options) {
  if (!document || !check_is_map(content.checker, *document, "")) return false;
  const std::string absolute = absolute_path(path);
  content.origin = {.path = path,
                    .folder = parent_path(absolute),
                    .project_folder = parent_path(absolute),
                    .baseline_path = baseline_path_of(absolute),
                    .sha256 = sha256_hex(content.checker.first_text())};
  std::optional<Json> defaults = Json::object();
  if (options.use_project_defaults) defaults = load_defaults(content);
  if (!defaults) return false;
  hide_secrets(content.checker, {&*document, &*defaults});
  lay_over(content.checker, content.shared = Json::object(), *defaults);
  lay_over(content.checker, content.shared, *document);
  if (content.text) {
    content.origin.sha256 = content.text->sha256;
    lower_text_test(*content.text, content.origin, content.shared);
  }
  const bool has_cases = !content.shared["cases"].is_null();
  split_off_cases(content);
  return !has_cases || !content.cases.members().empty();
}

std::optional<Json> load_document(ScenarioContent& content, const std::string& path) {
  if (!text_format_of(path)) return content.checker.load(path);
  auto text = read_text_test(path);
  if (text) return keys_of_text_test(content.checker, path, content.text.emplace(std::move(*text)));
  content.checker.report(Json(), "", text.error().message);
  return std::nullopt;
}

size_t count_scenarios(const ScenarioContent& content) {
  return std::max<size_t>(1, content.cases.members().size());
}

Scenario scenario_at(ScenarioContent& content, size_t index) {
  Json document = content.shared;
  Scenario::Origin origin = content.origin;
  if (content.cases.is_object()) {
    const JsonMember& chosen = content.cases.members()[index];
    const std::string key = "cases." + chosen.key;
    if (!chosen.value.is_null() && check_is_map(content.checker, chosen.value, key)) {
      lay_over(content.checker, document, chosen.value);
    }
    if (const Json* nested = document.find("cases")) {
      content.checker.report(*nested, key + ".cases", "a case has no cases of its own");
      document.erase("cases");
    }
    origin.case_name = chosen.key;
    origin.baseline_path = baseline_path_of(absolute_path(origin.path), chosen.key);
  }
  Scenario scenario = build_scenario(content.checker, std::move(document));
  scenario.origin = std::move(origin);
  scenario.sources = content.checker.sources();
  return scenario;
}

Checked<std::vector<Scenario>> all_scenarios(ScenarioContent& content, bool prepared, bool keep) {
  std::vector<Scenario> scenarios;
  for (size_t i = 0; prepared && i < count_scenarios(content) && !content.checker.full(); ++i) {
    Scenario scenario = scenario_at(content, i);
    if (keep) scenarios.push_back(std::move(scenario));
  }
  if (content.checker.failed()) return Refusal(content.checker.take_problems());
  return scenarios;
}

/// Places in a document that is in no file would point at nothing.
Json without_places(Json value) {
  value.line = value.column = 0;
  if (value.is_null()) return {};
  for (Json& item : value.items()) item = without_places(std::move(item));
  for (JsonMember& member : value.members()) {
    member.line = member.column = 0;
    member.value = without_places(std::move(member.value));
  }
  return value;
}

}  // namespace

Checked<ScenarioFile> ScenarioFile::load(const std::string& path,
                                         const ScenarioReadOptions& options) {
  auto content = std::make_shared<Content>();
  const bool prepared = prepare(*content, path, load_document(*content, path), options);
  return all_scenarios(*content, prepared, false).map([&](const auto&) {
    return ScenarioFile(std::move(content));
  });
}

size_t ScenarioFile::size() const { return count_scenarios(*content_); }

Checked<Scenario> ScenarioFile::scenario(size_t index) const {
  Scenario scenario = scenario_at(*content_, index);
  if (content_->checker.failed()) return Refusal(content_->checker.take_problems());
  return scenario;
}

Checked<std::vector<Scenario>> load_scenarios(const std::string& path,
                                              const ScenarioReadOptions& options) {
  ScenarioContent content;
  return all_scenarios(content, prepare(content, path, load_document(content, path), options),
                       true);
}

Checked<std::vector<Scenario>> parse_scenarios(const std::string& path, std::string text,
                                               const ScenarioReadOptions& options) {
  ScenarioContent content;
  const bool prepared =
      prepare(content, path, content.checker.parse(path, std::move(text)), options);
  return all_scenarios(content, prepared, true);
}

Checked<Scenario> scenario_from_json(const Json& document, const std::string& folder) {
  ScenarioContent content{.shared = Json::object()};
  content.checker.set_default_folder(folder);
  content.origin = {
      .folder = folder, .project_folder = folder, .sha256 = sha256_hex(to_json(document))};
  hide_secrets(content.checker, {&document});
  const bool usable = check_is_map(content.checker, document, "");
  if (usable) lay_over(content.checker, content.shared, without_places(document));
  if (!document["cases"].is_null()) {
    content.checker.report(document, "cases", "only a scenario in a file can have cases");
    content.shared.erase("cases");
  }
  return all_scenarios(content, usable, true).map([](std::vector<Scenario> scenarios) {
    return std::move(scenarios[0]);
  });
}

Checked<Scenario> read_scenario_again(Json document, const Scenario::Origin& origin,
                                      const DocumentSources& sources) {
  ScenarioContent content{.origin = origin, .shared = std::move(document)};
  content.checker.set_default_folder(origin.folder);
  content.checker.take_sources(sources);
  hide_secrets(content.checker, {&content.shared});
  Scenario scenario = scenario_at(content, 0);
  if (content.checker.failed()) return Refusal(content.checker.take_problems());
  return scenario;
}

std::string find_project_file(std::string folder) {
  for (;; folder = parent_path(folder)) {
    for (const char* name : {"retake.yaml", "retake.yml"}) {
      std::string path = join_path(folder, name);
      struct stat file {};
      struct stat parent {};
      if (::lstat(path.c_str(), &file) != 0 || ::stat(folder.c_str(), &parent) != 0) continue;
      const bool planted = (parent.st_mode & S_ISVTX) != 0 && file.st_uid != ::geteuid() &&
                           file.st_uid != parent.st_uid;
      if (!planted) return path;
    }
    if (folder == "/") return "";
  }
}

bool is_scenario_name(std::string_view file_name) {
  return std::any_of(std::begin(kScenarioSuffixes), std::end(kScenarioSuffixes),
                     [&](std::string_view suffix) { return file_name.ends_with(suffix); });
}

std::string scenario_stem(std::string_view scenario_path) {
  for (const std::string_view suffix : kScenarioSuffixes) {
    if (scenario_path.ends_with(suffix)) {
      return std::string(scenario_path.substr(0, scenario_path.size() - suffix.size()));
    }
  }
  const std::string_view name = base_name(scenario_path);
  const size_t dot = name.rfind('.');
  if (dot != std::string_view::npos && dot > 0) scenario_path.remove_suffix(name.size() - dot);
  return std::string(scenario_path);
}

std::string baseline_path_of(std::string_view scenario_path, std::string_view case_name) {
  return format("{}{}{}.baseline.json", scenario_stem(scenario_path), case_name.empty() ? "" : ".",
                case_name);
}

}  // namespace retake
