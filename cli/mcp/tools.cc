#include "cli/mcp/tools.h"

#include "base/text.h"
#include "schemas/document/checker.h"
#include "schemas/scenario/verbs.h"
#include "schemas/tables.h"

namespace retake::cli::mcp {
namespace tool_table {

using namespace shape;

constexpr Shape kPath = text(word_rule, 1);
constexpr Shape kWord = text(word_rule);
constexpr Shape kKeys = map(kAny);
constexpr Shape kIgnorable = choice(kIgnorableWords);

constexpr Field kApproved = {
    "approved", kFlag, "Must be true: the user has agreed that this may be started.", "", true};
constexpr const char* kScenarioKeys =
    "A retake scenario. The target is one of command (a string or a list; no shell), shell (a list "
    "of shell lines) and script. Often used: files {path: text}, setup [shell lines], environment, "
    "stdio (terminal or pipes), stdin, terminal {columns, rows}, steps (as for live_step), replay "
    "{http: [{path, status, json}]}, expect {exit_code, contains}, clock, random_seed, timeout_ms. "
    "It runs in a fresh workspace unless it has a working_directory.";
constexpr Field kFolder = {"folder", kPath,
                           "What the scenario's relative paths count from; by default the "
                           "server's folder."};
constexpr Field kHandle = {"run", kFilledText, "The handle that live_start gave.", "", true};

constexpr Field kStyles = {"styles", kFlag,
                           "Also gives the screen's colours and attributes, by row."};
constexpr Field kSave = {
    "save", kPath,
    "Writes the scenario to this NAME.retake.yaml, and its baseline beside it, as a test. The "
    "scenario's relative paths then count from that file's folder."};
constexpr Field kSaveRepeat = {"repeat", integer(1, 1000),
                               "How many runs must agree on the saved baseline; by default 2."};
constexpr Field kOverwrite = {"overwrite", kFlag, "Lets a file that exists be replaced."};

constexpr Field kRunFields[] = {
    kApproved,
    {"scenario", kKeys, kScenarioKeys},
    {"path", kPath, "In place of scenario: a scenario's file, or FILE#CASE."},
    kFolder,
    kSave,
    kSaveRepeat,
    kOverwrite,
};
constexpr Field kTestFields[] = {
    kApproved,
    {"paths", list(kPath), "Files and folders of scenarios; by default the server's folder."},
    {"filter", text(regex_rule), "Only scenarios whose path or name matches this RE2 expression."},
    {"tags", list(kFilledText), "Only scenarios with one of these tags."},
    {"update", kFlag, "Writes the baselines, in place of comparing with them."},
    {"repeat", integer(1, 1000), "Runs each scenario this many times, and fails one that varies."},
    {"executable", kPath, "The path of a program to run in place of each scenario's target."},
};
constexpr Field kCompareFields[] = {
    {"expected", kPath, "The path of a capture or a baseline.", "", true},
    {"actual", kPath, "The path of another, such as a result's capture_path.", "", true},
    {"ignore", list(kIgnorable), "What to leave out."},
};
constexpr Field kAuditFields[] = {
    kApproved,
    {"command", list(kWord, 257, 1), "The program and its arguments."},
    {"path", kPath, "In place of command: a scenario's file."},
    {"folder", kPath, "The folder to audit, which stays untouched; by default the server's."},
    {"allow_change", list(kPath), "Globs of the files that it may change."},
    {"fail_on", choice("info low medium high critical"), "The least finding that fails it."},
    {"timeout_ms", integer(1, 3'600'000), "For the whole run."},
    {"against", kPath,
     "A git revision to run as well. Only what is new since then fails the audit."},
    {"attest", kPath, "Writes an in-toto attestation to this path."},
    kOverwrite,
};
constexpr Field kStartFields[] = {
    kApproved, {"scenario", kKeys, kScenarioKeys, "", true}, kFolder, kStyles};
constexpr Field kStepFields[] = {
    kHandle,
    kStyles,
    {"steps", list(kKeys, 1000),
     "With none, it just shows the screen. A step has 10000 ms. Each is a map with one verb and "
     "perhaps keys beside it, such as {press: Enter} or {wait: TEXT, timeout_ms: 500}:"},
};
constexpr Field kHandleFields[] = {kHandle};
constexpr Field kEndFields[] = {kHandle, kSave, kSaveRepeat, kOverwrite};

using enum Tool::Kind;
constexpr Tool kTools[] = {
    {kRun, "run",
     "Runs one scenario in the sandbox and returns its capture: output, exit status, file changes, "
     "requests and leftover processes. The target's own exit code is data, and no failure.",
     object(kRunFields).with_one_of("scenario path")},
    {kTest, "test",
     "Runs scenario files (NAME.retake.yaml), compares each with its baseline, and returns the "
     "counts and a diff for each that did not pass.",
     object(kTestFields)},
    {kCompare, "compare", "Compares two captures or baselines, dimension by dimension.",
     object(kCompareFields)},
    {kAudit, "audit",
     "Runs an untrusted command, confined and traced, in a throw-away view of a folder, and "
     "returns a verdict with findings, commands run, files changed and hosts asked for.",
     object(kAuditFields).with_one_of("command path")},
    {kLiveStart, "live_start",
     "Starts a program on a terminal and returns a handle and its first screen. Go on with "
     "live_step, and always finish with live_end.",
     object(kStartFields)},
    {kLiveStep, "live_step",
     "Takes steps in a live run and returns the screen. Each step waits until the program is ready "
     "for it. A failed step leaves the run going.",
     object(kStepFields)},
    {kLiveStats, "live_stats", "Returns a live run's time, CPU, memory, processes and output size.",
     object(kHandleFields)},
    {kLiveEnd, "live_end",
     "Ends a live run, and returns its capture and a scenario that replays it. With save, that "
     "becomes a test with its baseline.",
     object(kEndFields)},
};

}  // namespace tool_table
namespace {

Json result_schema() {
  const Json statuses = Json::array({"passed", "failed", "invalid", "refused", "inconclusive"});
  const Json properties = Json::object({{"status", Json::object({{"enum", statuses}})},
                                        {"problems", Json::object({{"type", "array"}})},
                                        {"abridged", Json::object({{"type", "boolean"}})}});
  return Json::object(
      {{"type", "object"}, {"properties", properties}, {"required", Json::array({"status"})}});
}

/// A step's whole schema would cost an agent many times as much to read.
std::string step_keys_text() {
  std::string text;
  for (const Field& field : fields_of(kStepShape)) {
    const Shape& keys =
        field.shape.kind == Shape::Kind::kEither ? *field.shape.second : field.shape;
    std::vector<std::string> names;
    for (const Field& inner : fields_of(keys)) names.emplace_back(inner.key);
    text += format("\n{}{}{}: {}", verb_named(field.key) != nullptr ? "" : "beside: ", field.key,
                   names.empty() ? "" : format(" {{{}}}", join(names, ", ")), field.meaning);
  }
  return text;
}

Json describe_tool(const Tool& tool) {
  Json input = to_json_schema(tool.arguments, "", Author::kProgram);
  // Some clients refuse alternatives at the top of a schema, and the descriptions tell of them.
  for (const char* key : {"$schema", "title", "anyOf"}) input.erase(key);
  if (Json* steps = input.find("properties")->find("steps")) {
    steps->set("description", (*steps)["description"].text() + step_keys_text());
  }
  const bool read_only = tool.kind == Tool::Kind::kCompare || tool.kind == Tool::Kind::kLiveStats;
  return Json::object({{"name", tool.name},
                       {"description", tool.description},
                       {"inputSchema", std::move(input)},
                       {"outputSchema", result_schema()},
                       {"annotations", Json::object({{"readOnlyHint", read_only}})}});
}

}  // namespace

const Tool* find_tool(std::string_view name) {
  for (const Tool& tool : tool_table::kTools) {
    if (name == tool.name) return &tool;
  }
  return nullptr;
}

Json describe_tools() {
  Json tools;
  for (const Tool& tool : tool_table::kTools) tools.push(describe_tool(tool));
  return tools;
}

Checked<Json> check_arguments(const Tool& tool, Json arguments) {
  if (tool.starts_something()) {
    if (arguments.find("approved") == nullptr) {
      arguments.set("approved", arguments["scenario"]["approved"]);
    }
    if (!arguments["approved"].is_true()) {
      return tl::unexpected(std::vector<Problem>{
          {Status::kRefused, "a call that starts something needs `approved: true`"}});
    }
  }
  Checker checker;
  checker.check(arguments, tool.arguments, "arguments");
  if (checker.failed()) return tl::unexpected(checker.take_problems());
  return arguments;
}

}  // namespace retake::cli::mcp
