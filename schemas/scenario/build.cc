// From one merged document to a Scenario.
#include <algorithm>

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/regex.h"
#include "schemas/names.h"
#include "schemas/scenario/internal.h"
#include "schemas/scenario/scalars.h"
#include "schemas/scenario/shared_keys.h"
#include "schemas/slips.h"
#include "schemas/tables.h"

namespace retake {
namespace {

Json with_place_of(const Json& source, Json value) {
  value.line = source.line;
  value.column = source.column;
  return value;
}

/// Whether a shell line runs before the program that is being read.
bool can_make_files(const Scenario& scenario) {
  return !scenario.setup.empty() ||
         (scenario.steps && std::any_of(scenario.steps->begin(), scenario.steps->end(),
                                        [](const Step& step) { return step.is<verb::Run>(); }));
}

/// A relative path names the workspace where the scenario puts the program there: with `files`, or
/// with a shell line where there is no such file beside the scenario.
std::string program_path(const Checker& checker, const Json& word, const Scenario& scenario) {
  const std::string& text = word.text();
  if (!contains(text, "/")) return text;
  std::string beside = checker.path_from(word);
  const std::string inside = clean_path(text);
  if (beside == text || text.starts_with('/') || inside.starts_with("..")) return beside;
  const auto provides = [&](const FileEntry& file) {
    const std::string path = clean_path(file.path);
    if (path == inside) return true;
    return file.kind == FileEntry::Kind::kFrom && (path == "." || is_within(inside, path)) &&
           checker.finds_program(
               join_path(file.value, path == "." ? inside : inside.substr(path.size() + 1)));
  };
  const bool in_workspace = std::any_of(scenario.files.begin(), scenario.files.end(), provides) ||
                            (can_make_files(scenario) && !checker.finds_program(beside));
  return in_workspace ? "{{workspace}}/" + inside : beside;
}

/// What is wrong with the keys as they were written, which the check would hide by dropping some.
void check_written_keys(Checker& checker, const Json& document) {
  const JsonMember* target = nullptr;
  bool misspelled = false;
  for (const JsonMember& member : document.members()) {
    const std::vector<std::string_view> forms = {"command", "executable", "script", "shell"};
    if (std::find(forms.begin(), forms.end(), member.key) == forms.end()) {
      misspelled = misspelled || (field_named(kScenarioShape, member.key) == nullptr &&
                                  !closest_word(member.key, forms).empty());
    } else if (!member.value.is_null() && target != nullptr) {
      checker.report(member, member.key,
                     format("cannot stand beside \"{}\": a scenario has one target", target->key));
    } else if (!member.value.is_null()) {
      target = &member;
    }
  }
  const auto starts_something = [](const Json& step) {
    return step.find("run") != nullptr || step.find("start") != nullptr;
  };
  const std::vector<Json>& steps = document["steps"].items();
  if (target == nullptr && !misspelled &&
      std::none_of(steps.begin(), steps.end(), starts_something)) {
    checker.report(document, "",
                   "there is no target; give \"command\", \"shell\", \"script\" or \"executable\", "
                   "or steps with \"run\" or \"start\"");
  }
  for (const JsonMember& member : document["terminal"].members()) {
    if (member.key.ends_with("ground") && member.value.is_null() && member.value.text().empty() &&
        !checker.first_text().starts_with('{') && member.line > 0) {
      checker.report(member, "terminal." + member.key,
                     "there is no value; quote a colour, because # starts a comment");
    }
  }
}

class ScenarioBuilder {
 public:
  ScenarioBuilder(Checker& checker, const Json& document, Scenario& scenario)
      : checker_(checker), keys_(document), scenario_(scenario) {}

  void build() {
    read_labels();
    read_workspace();
    read_target();
    read_environment();
    read_input_and_terminal();
    read_budgets();
    read_observation();
    read_machine();
    read_confinement();
    read_expectations();
    read_replay_keys(checker_, keys_, scenario_);
    read_steps_and_events(checker_, keys_, scenario_);
  }

 private:
  void read_labels() {
    take(keys_["name"], scenario_.name);
    take(keys_["description"], scenario_.description);
    scenario_.tags = texts_of(keys_["tags"]);
    const Json& skip = keys_["skip"];
    if (skip.is_true() || skip.is_string()) {
      scenario_.skip = skip.is_bool() || skip.text().empty() ? "no reason given" : skip.text();
    }
    scenario_.required_programs = texts_of(keys_["requires"]);
    scenario_.approved = approval("approved");
    scenario_.unknown_registry_approved = approval("unknown_registry_approved");
  }

  bool approval(const char* key) {
    const Json& value = keys_[key];
    if (value.is_bool() && !value.is_true())
      checker_.report(value, key, "must be true, or left out");
    return value.is_true();
  }

  FileEntry file_entry(const JsonMember& file) {
    const Json& keys = file.value;
    FileEntry entry{.path = file.key,
                    .value = keys.is_string() ? keys.text() : keys["text"].text(),
                    .mode = parse_mode(keys["mode"].text()),
                    .place = checker_.place_of(file)};
    if (const Json* bytes = keys.find("base64")) {
      entry.kind = FileEntry::Kind::kBytes;
      entry.value = from_base64(bytes->text()).value_or("");
    } else if (const Json* source = keys.find("from")) {
      entry.kind = FileEntry::Kind::kFrom;
      entry.value = checker_.path_from(*source);
    } else if (const Json* target = keys.find("symlink")) {
      entry.kind = FileEntry::Kind::kSymlink;
      entry.value = target->text();
      if (entry.mode) checker_.report(keys["mode"], "files." + file.key, "a link has no mode");
    }
    return entry;
  }

  /// No entry may lie under a link or a plain file, which is how a path could lead outside.
  void check_files_nest() {
    std::map<std::string, FileEntry::Kind> kinds;
    for (const FileEntry& file : scenario_.files) {
      if (!file.path.ends_with('/')) kinds.emplace(clean_path(file.path), file.kind);
    }
    for (const JsonMember& file : keys_["files"].members()) {
      const std::string path = clean_path(file.key);
      for (size_t at = 0; (at = path.find('/', at + 1)) < kLongestPath;) {
        const auto above = kinds.find(path.substr(0, at));
        if (above == kinds.end() || above->second == FileEntry::Kind::kFrom) continue;
        checker_.report(file, "files." + file.key,
                        format("lies under \"{}\", which is not a folder", above->first));
      }
    }
  }

  void read_workspace() {
    scenario_.working_directory = checker_.path_from(keys_["working_directory"]);
    for (const JsonMember& file : keys_["files"].members()) {
      scenario_.files.push_back(file_entry(file));
    }
    check_files_nest();
    scenario_.setup = shell_lines(keys_["setup"]);
  }

  std::vector<ShellLine> shell_lines(const Json& list) const {
    std::vector<ShellLine> lines;
    for (const Json& line : list.items()) {
      lines.push_back({line.is_string() ? line.text() : line["run"].text(),
                       read_input_source(checker_, line["stdin"]), checker_.place_of(line)});
    }
    return lines;
  }

  std::string executable_path(const Json& value) const {
    const std::string beside = checker_.path_from(value);
    const bool is_beside = !contains(value.text(), "/") && checker_.finds_program(beside) &&
                           !scenario_.programs.contains(value.text());
    return is_beside ? beside : program_path(checker_, value, scenario_);
  }

  void read_target() {
    for (const JsonMember& program : keys_["programs"].members()) {
      scenario_.programs[program.key] = program_path(checker_, program.value, scenario_);
    }
    scenario_.command = read_command(checker_, keys_["command"], scenario_);
    if (const Json* path = keys_.find("executable")) scenario_.command = {executable_path(*path)};
    take(keys_["script"], scenario_.script);
    scenario_.shell = shell_lines(keys_["shell"]);
    if (const Json* interpreter = keys_.find("interpreter")) {
      scenario_.interpreter = read_command(checker_, *interpreter, scenario_);
    }
    for (const char* key : {"command", "executable", "script", "shell"}) {
      if (const Json* target = keys_.find(key)) scenario_.target_place = checker_.place_of(*target);
    }
    if (!scenario_.has_target()) {
      scenario_.target_place = checker_.place_of(keys_["steps"]);
      if (keys_["steps"].is_array() && keys_.find("arguments") != nullptr) {
        checker_.report(keys_["arguments"], "arguments", "there is no target to take them");
      }
    }
    std::vector<std::string>& words =
        scenario_.script ? scenario_.script_arguments : scenario_.command;
    for (const Json& argument : keys_["arguments"].items()) words.push_back(argument.text());
    if (!scenario_.shell.empty() && keys_.find("arguments") != nullptr) {
      checker_.report(keys_["arguments"], "arguments", "the lines of \"shell\" take none");
    }
    if (const Json& command = keys_["command"];
        command.is_array() && command.items()[0].is_string() && command.items()[0].text().empty()) {
      checker_.report(command, "command", "names no program");
    }
  }

  void read_environment() {
    for (const JsonMember& variable : keys_["environment"].members()) {
      scenario_.environment[variable.key] = variable.value.text();
    }
    const std::vector<std::string>& inherited = scenario_.inherit_environment =
        texts_of(keys_["inherit_environment"]);
    scenario_.secret_aliases = texts_of(keys_["secret_aliases"]);
    each_item(keys_["inherit_environment"], "inherit_environment",
              [&](const Json& name, const std::string& key) {
                if (!scenario_.environment.contains(name.text())) return;
                checker_.report(
                    name, key,
                    format("{} is also set under \"environment\"; keep one of them", name.text()));
              });
    // The name is not repeated, because a common mistake is to give the value in its place.
    each_item(keys_["secret_aliases"], "secret_aliases",
              [&](const Json& name, const std::string& key) {
                if (scenario_.environment.contains(name.text()) ||
                    std::count(inherited.begin(), inherited.end(), name.text()) > 0) {
                  return;
                }
                checker_.report(name, key,
                                "this variable has no value; set it under \"environment\", or list "
                                "it under \"inherit_environment\"");
              });
  }

  void read_input_and_terminal() {
    if (!scenario_.shell.empty()) scenario_.stdio = Stdio::kPipes;
    take_choice(keys_["stdio"], "terminal pipes", scenario_.stdio);
    scenario_.input = read_input_source(checker_, keys_["stdin"]);
    if (scenario_.input && !scenario_.shell.empty()) {
      checker_.report(keys_["stdin"], "stdin",
                      "with \"shell\", give it to one line: {run: LINE, stdin: TEXT}");
    }
    if (scenario_.input && !scenario_.has_target()) {
      checker_.report(keys_["stdin"], "stdin",
                      "there is no target to read it; put it beside a \"run\" step");
    }
    scenario_.terminal = read_terminal(keys_["terminal"], {});
  }

  void read_budgets() {
    take(keys_["timeout_ms"], scenario_.timeout_ms);
    if (!keys_["timeout_ms"].is_null()) scenario_.grace_for_load_ms = 0;
    take(keys_["idle_timeout_ms"], scenario_.idle_timeout_ms);
    take(keys_["settle_ms"], scenario_.settle_ms);
    const Json& keys = keys_["limits"];
    Limits& limits = scenario_.limits;
    take(keys["output_bytes"], limits.output_bytes);
    take(keys["protocol_body_bytes"], limits.protocol_body_bytes);
    take(keys["frames"], limits.frames);
    take(keys["files"], limits.files);
    take(keys["protocol_events"], limits.protocol_events);
    take(keys["file_bytes"], limits.file_bytes);
    take(keys["processes"], limits.processes);
    take(keys["connections"], limits.connections);
    take(keys["filesystem_depth"], limits.filesystem_depth);
  }

  void check_replacement(const Json& pattern, const std::string& key) {
    const Json& replacement = pattern["replacement"];
    if (pattern.find("pattern") == nullptr || !contains(replacement.text(), "\\")) return;
    const Result<> usable =
        Regex::compile(pattern["pattern"].text()).and_then([&](const Regex& regex) {
          return regex.check_replacement(replacement.text());
        });
    if (!usable) checker_.report(replacement, key + ".replacement", usable.error().message);
  }

  void read_observation() {
    scenario_.filesystem_roots = texts_of(keys_["filesystem_roots"]);
    scenario_.filesystem_ignore = texts_of(keys_["filesystem_ignore"]);
    scenario_.filesystem_names_only = texts_of(keys_["filesystem_names_only"]);
    scenario_.normalization = normalization_from(keys_["normalization"]);
    each_item(
        keys_["normalization"]["patterns"], "normalization.patterns",
        [&](const Json& pattern, const std::string& key) { check_replacement(pattern, key); });
    take_choice(keys_["observe"], kObserveWords, scenario_.observe);
    if (const Json* clock = keys_.find("clock")) scenario_.clock = parse_clock(clock->text());
    take(keys_["random_seed"], scenario_.random_seed);
    take(keys_["schedule"], scenario_.schedule);
    if (scenario_.schedule) scenario_.set_schedule(*scenario_.schedule);
  }

  std::vector<std::string> paths(const Json& list) const {
    std::vector<std::string> all;
    for (const Json& path : list.items()) all.push_back(checker_.path_from(path));
    return all;
  }

  void read_machine() {
    const Json& keys = keys_["machine"];
    MachineSettings& machine = scenario_.machine;
    machine.is_host = keys.text() == "host";
    const auto take_or_host = [&](const char* key, auto& setting) {
      take(keys[key], setting);
      if (machine.is_host || equals_ignoring_case(keys[key].text(), "host")) setting.reset();
    };
    take_or_host("user", machine.user);
    take_or_host("cpus", machine.cpus);
    take_or_host("memory_mb", machine.memory_mb);
    take_or_host("hostname", machine.hostname);
  }

  void read_confinement() {
    scenario_.host_network = keys_["network_access"].text() == "host";
    const Json& keys = keys_["sandbox"];
    SandboxSettings& sandbox = scenario_.sandbox;
    sandbox.mode = sandbox_mode_named(keys["mode"].text()).value_or(sandbox.mode);
    if (keys["read"].is_array()) sandbox.read = paths(keys["read"]);
    sandbox.write = paths(keys["write"]);
    sandbox.hide = paths(keys["hide"]);
    take_choice(keys["seccomp"], "strict moderate permissive", sandbox.seccomp);
    take(keys["image"], sandbox.image);
    scenario_.resources = resources_from(keys_["resources"]);
  }

  void read_expectations() {
    const Json& keys = keys_["expect"];
    Expectations& expect = scenario_.expect;
    static_cast<Checks&>(expect) = read_checks(checker_, keys, "expect");
    expect.reason = exit_reason_named(keys["reason"].text());
    take(keys["unscripted"], expect.unscripted);
    take(keys_["baseline"], expect.baseline);
    take(keys["baseline"], expect.baseline);
    scenario_.ignore = ignored_named(texts_of(keys_["compare"]["ignore"]));
  }

  static constexpr size_t kLongestPath = 4096;

  Checker& checker_;
  const Json& keys_;
  Scenario& scenario_;
};

}  // namespace

std::vector<std::string> read_command(const Checker& checker, const Json& command,
                                      const Scenario& scenario) {
  std::vector<std::string> words = texts_of(command);
  if (command.is_string()) words = split_command(command.text()).value_or(words);
  if (!words.empty()) words[0] = program_path(checker, with_place_of(command, words[0]), scenario);
  return words;
}

Scenario build_scenario(Checker& checker, Json document) {
  Scenario scenario;
  check_written_keys(checker, document);
  report_empty_expectations(checker, document);
  checker.check(document, kScenarioShape);
  ScenarioBuilder(checker, document, scenario).build();
  scenario.document = std::move(document);
  report_misspellings(checker, scenario);
  return scenario;
}

}  // namespace retake
