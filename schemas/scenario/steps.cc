// Reads `steps`, and checks what each asks of the programs and values that those before it made.
#include <algorithm>
#include <map>
#include <set>

#include "schemas/scenario/internal.h"
#include "schemas/scenario/variables.h"
#include "schemas/scenario/verbs.h"

namespace retake {
namespace {

constexpr std::int64_t kUsualMostTimes = 100;

class StepReader {
 public:
  StepReader(Checker& checker, Scenario& scenario) : checker_(checker), scenario_(scenario) {
    if (scenario.has_target()) programs_[last_started_ = kMainProgram] = scenario.stdio;
    collect_holds();
  }

  Step read(const Json& keys, const std::string& key) {
    keys_ = &keys;
    key_ = key;
    Step step;
    const Verb* row = nullptr;
    for (const JsonMember& member : keys.members()) {
      if (row == nullptr && (row = verb_named(member.key)) != nullptr)
        step = make_step(member.key, member.value);
    }
    read_keys_beside(step);
    if (row == nullptr && (step.expect || !step.store.empty())) {
      step.key = step.expect ? "expect" : "store";
      step.value = keys[step.key];
    }
    check_program(step, row != nullptr ? row->needs : Verb::Needs::kNothing);
    if (auto* start = std::get_if<verb::Start>(&step.action)) read_start(*start);
    check_verb(step);
    check_keys_beside(step);
    check_streams(step);
    // A step's own `expect` comes after its `store`.
    for (const JsonMember& member : keys.members()) {
      if (member.key != "expect")
        check_stored_names(member.value, format("{}.{}", key, member.key));
    }
    for (const auto& [name, pattern] : step.store) stored_.insert(name);
    check_stored_names(keys["expect"], key + ".expect");
    return step;
  }

  /// The top-level `expect` comes after every step. The other keys come before the first.
  void check_top_level(const Json& document) {
    check_stored_names(document["expect"], "expect");
    const Expectations& expect = scenario_.expect;
    const bool has_pipes =
        has_run_ || std::any_of(programs_.begin(), programs_.end(), [](const auto& program) {
          return program.second == Stdio::kPipes;
        });
    if (!has_pipes && !(expect.out.empty() && expect.err.empty())) {
      checker_.report(document["expect"], "expect", kOneStream);
    }
    stored_.clear();
    for (const char* key : {"command", "arguments", "script", "shell", "setup", "files",
                            "environment", "stdin", "events"}) {
      check_stored_names(document[key], key);
    }
  }

 private:
  static constexpr const char* kOneStream =
      "a terminal does not keep \"stdout\" and \"stderr\" apart; use \"stdio: pipes\"";

  /// `name` is a key of the step, or empty for the whole of it.
  void report(std::string_view name, std::string_view message) {
    const Json* value = keys_->find(name);
    checker_.report(value != nullptr ? *value : *keys_,
                    name.empty() ? key_ : format("{}.{}", key_, name), message);
  }

  void read_keys_beside(Step& step) {
    const Json& keys = *keys_;
    step.place = checker_.place_of(keys);
    step.program = last_started_;
    take(keys["in"], step.program);
    take(keys["if"], step.only_if);
    take(keys["until"], step.until);
    step.times = keys["times"].integer().value_or(step.until ? kUsualMostTimes : 1);
    take(keys["ready"], step.wait_until_ready);
    take(keys["sensitive"], step.sensitive);
    take(keys["timeout_ms"], step.timeout_ms);
    step.input = read_input_source(checker_, keys["stdin"]);
    if (const Json* checks = keys.find("expect"))
      step.expect = read_checks(checker_, *checks, key_ + ".expect");
    for (const JsonMember& value : keys["store"].members())
      step.store[value.key] = value.value.text();
  }

  void read_start(verb::Start& start) {
    const Json& keys = (*keys_)["start"];
    start.command = read_command(checker_, keys["command"], scenario_);
    start.terminal = read_terminal(keys["terminal"], scenario_.terminal);
    if (!scenario_.has_target()) start.stdio = scenario_.stdio;
    take_choice(keys["stdio"], "terminal pipes", start.stdio);
    if (start.name.empty()) return;
    if (!programs_.emplace(start.name, start.stdio).second) {
      checker_.report(keys["name"], key_ + ".start.name",
                      "another program has this name; choose a new one");
    }
    last_started_ = start.name;
  }

  /// Whether the step looks at a screen, whatever its verb needs.
  static bool looks_at_screen(const Step& step) {
    const auto* wait = step.as<verb::Wait>();
    using For = verb::Wait::For;
    if (step.only_if || (wait != nullptr && wait->what != For::kFile &&
                         wait->what != For::kRequest && wait->what != For::kTime)) {
      return true;
    }
    if (step.is<verb::Run>() || step.is<verb::Start>()) return false;
    const bool checks_program =
        step.expect && (!step.expect->empty() || !step.expect->out.empty() ||
                        !step.expect->err.empty() || step.expect->exit_code || step.expect->signal);
    return step.until || checks_program || !step.store.empty();
  }

  void check_program(const Step& step, Verb::Needs needs) {
    const auto program = programs_.find(step.program);
    if (program == programs_.end()) {
      if (!step.program.empty()) {
        std::vector<std::string_view> names;
        for (const auto& [name, stdio] : programs_) names.emplace_back(name);
        report("in", "no program of this name has been started" + suggestion(step.program, names));
      } else if (step.is<verb::Look>() && looks_at_screen(step)) {
        report("",
               "no program has been started, so there is no screen; to check a line, put this "
               "beside its \"run\"");
      } else if (needs != Verb::Needs::kNothing || looks_at_screen(step)) {
        report("",
               "no program has been started; give the scenario a \"command\", or put a \"start\" "
               "step before this");
      }
      return;
    }
    if (program->second != Stdio::kPipes) return;
    if (needs == Verb::Needs::kTerminal) {
      report("", format("{} needs \"stdio: terminal\"",
                        step.is<verb::Focus>() ? "the focus" : "the mouse"));
    } else if (step.permit == Permit::kInput && step.program == kMainProgram && scenario_.input) {
      report("", kInputIsClosed);
    }
  }

  void check_name_is_new(const Step& step, const std::string& name) {
    const auto [first, is_new] = names_.emplace(std::pair(step.key, name), key_);
    if (!is_new) report(step.key, format("duplicate name: {} has it too", first->second));
  }

  void check_spot(const Json& spot, const std::string& key) {
    if (spot["column"].is_null() != spot["row"].is_null()) {
      checker_.report(spot, key, "a cell needs both \"column\" and \"row\"");
    }
  }

  void check_verb(const Step& step) {
    const Json& value = (*keys_)[step.key];
    const std::string key = format("{}.{}", key_, step.key);
    if (step.is<verb::Click>() || step.is<verb::Hover>()) check_spot(value, key);
    for (const char* end : {"from", "to"}) {
      if (step.is<verb::Drag>()) check_spot(value[end], format("{}.{}", key, end));
    }
    const Json& flag = step.is<verb::Wait>() ? value["exit"] : value;
    if (flag.is_bool() && !flag.is_true() && !step.is<verb::Focus>()) {
      checker_.report(flag, key_, "only true makes a step; write that, or remove the step");
    }
    if (const auto* snapshot = step.as<verb::Snapshot>()) {
      if (snapshot->name == "final")
        report(step.key, "\"final\" is the name of the last screen; choose another");
      check_name_is_new(step, snapshot->name);
    }
    if (const auto* checkpoint = step.as<verb::Checkpoint>())
      check_name_is_new(step, checkpoint->name);
    if (step.is<verb::Advance>() && !scenario_.clock) {
      checker_.report(*keys_, key,
                      "needs a virtual clock, such as \"clock: 2020-01-01T00:00:00Z\"");
    }
    const auto* release = step.as<verb::Release>();
    if (release != nullptr && !holds_.contains(release->hold) && !checker_.full()) {
      report(step.key, "nothing under \"replay\" has a \"hold\" of this name" +
                           suggestion(release->hold, {holds_.begin(), holds_.end()}));
    }
    has_run_ = has_run_ || step.is<verb::Run>();
  }

  void check_keys_beside(const Step& step) {
    const bool is_run = step.is<verb::Run>();
    if (step.sensitive && step.is<verb::Press>()) {
      report("sensitive", "keys that are pressed cannot be kept secret; give the text to \"type\"");
    } else if (step.sensitive && (step.is<verb::Start>() || (is_run && !step.input))) {
      report("sensitive",
             "a command cannot be kept secret; name the secret under \"secret_aliases\"");
    }
    if (step.input && !is_run) report("stdin", "only \"run\" takes this key");
    if (keys_->find("in") != nullptr && !step.only_if &&
        (step.is<verb::Start>() || (is_run && !step.until))) {
      report("in", format("\"{}\" is not for another program; remove this key", step.key));
    }
    const bool is_named =
        step.is<verb::Snapshot>() || step.is<verb::Checkpoint>() || step.is<verb::Start>();
    if ((is_named || step.is<verb::Look>()) && (step.times > 1 || step.until)) {
      report(step.until ? "until" : "times", format("\"{}\" cannot be repeated", step.key));
    }
    for (const char* name : {"expect", "store"}) {
      if (const Json& value = (*keys_)[name];
          value.is_object() && value.members().empty() && !checker_.failed()) {
        report(name, "this is empty, so it checks nothing");
      }
    }
  }

  void check_streams(const Step& step) {
    if (!step.expect || step.is<verb::Run>() ||
        (step.expect->out.empty() && step.expect->err.empty()))
      return;
    const auto program = programs_.find(step.is<verb::Start>() ? last_started_ : step.program);
    if (program != programs_.end() && program->second != Stdio::kPipes)
      report("expect", kOneStream);
  }

  void check_stored_text(const Json& value, std::string_view text, const std::string& key) {
    for (const std::string& name : names_in(text, "stored.")) {
      if (stored_.contains(name)) continue;
      checker_.report(value, key,
                      format("no step before this stores \"{}\"{}", printable(name),
                             suggestion(name, {stored_.begin(), stored_.end()})));
    }
  }

  void check_stored_names(const Json& value, const std::string& key) {
    check_stored_text(value, value.text(), key);
    for (const Json& item : value.items()) check_stored_names(item, key);
    for (const JsonMember& member : value.members()) {
      check_stored_text(member.value, member.key, key);
      check_stored_names(member.value, key);
    }
  }

  void collect_holds() {
    for (const HttpRoute& route : scenario_.replay.http) {
      holds_.insert(route.hold);
      if (!route.stream) continue;
      for (const StreamPart& part : *route.stream) holds_.insert(part.hold);
    }
    for (const WebSocketScript& script : scenario_.replay.websocket_connections) {
      for (const WebSocketMessage& message : script.messages) holds_.insert(message.hold);
    }
  }

  Checker& checker_;
  Scenario& scenario_;
  const Json* keys_ = nullptr;  ///< Of the step that is being read.
  std::string key_;

  std::map<std::string, Stdio> programs_;
  std::string last_started_;
  bool has_run_ = false;
  std::set<std::string> stored_;
  std::set<std::string_view> holds_;
  std::map<std::pair<std::string, std::string>, std::string> names_;
};

}  // namespace

void read_steps_and_events(Checker& checker, const Json& document, Scenario& scenario) {
  const Json& steps = document["steps"];
  const Json& events = document["events"];
  if (steps.is_array() && !events.items().empty()) {
    checker.report(steps, "steps", "a scenario has \"events\" or \"steps\", not both");
  }
  for (const char* key : {"steps", "events"}) {
    if (!scenario.shell.empty() && !document[key].items().empty()) {
      checker.report(document[key], key,
                     "\"shell\" has no one target to drive; use \"command\" or \"script\", or make "
                     "each line a \"run\" step");
    }
  }
  read_events(checker, events, scenario);
  StepReader reader(checker, scenario);
  if (steps.is_array()) scenario.steps.emplace();
  each_item(steps, "steps", [&](const Json& keys, const std::string& key) {
    Step step = reader.read(keys, key);
    scenario.steps->push_back(std::move(step));
  });
  reader.check_top_level(document);
}

}  // namespace retake
