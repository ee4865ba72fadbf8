#include <map>
#include <set>

#include "base/os/signals.h"
#include "schemas/scenario/internal.h"
#include "schemas/scenario/shared_keys.h"
#include "schemas/scenario/step_text.h"

namespace retake {
namespace {

using StepKind = Step::Kind;

struct StepVerb {
  const char* key;
  StepKind kind;
};

constexpr StepVerb kStepVerbs[] = {{"type", StepKind::kType},
                                   {"paste", StepKind::kPaste},
                                   {"press", StepKind::kPress},
                                   {"click", StepKind::kClick},
                                   {"scroll", StepKind::kScroll},
                                   {"wait", StepKind::kWaitText},
                                   {"snapshot", StepKind::kSnapshot},
                                   {"checkpoint", StepKind::kCheckpoint},
                                   {"resize", StepKind::kResize},
                                   {"signal", StepKind::kSignal},
                                   {"advance", StepKind::kAdvance},
                                   {"release", StepKind::kRelease},
                                   {"close_stdin", StepKind::kCloseStdin}};
constexpr StepVerb kWaitVerbs[] = {
    {"text", StepKind::kWaitText}, {"regex", StepKind::kWaitRegex},
    {"gone", StepKind::kWaitGone}, {"file", StepKind::kWaitFile},
    {"exit", StepKind::kWaitExit}, {"request", StepKind::kWaitRequest},
    {"ms", StepKind::kWaitMs}};

/// Sets the step's kind, and returns the verb's value, or `keys` itself where it has no verb.
const Json& take_verb(const Json& keys, std::span<const StepVerb> verbs, Step& step) {
  for (const StepVerb& verb : verbs) {
    if (const Json* value = keys.find(verb.key)) {
      step.kind = verb.kind;
      return *value;
    }
  }
  return keys;
}

void read_click(Checker& checker, const Json& click, const std::string& key, Step& step) {
  take(click["text"], step.text);
  take(click["column"], step.position.column);
  take(click["row"], step.position.row);
  if (click["column"].is_null() != click["row"].is_null()) {
    checker.report(click, key + ".click", "a cell needs both \"column\" and \"row\"");
  }
}

Step read_step(Checker& checker, const Json& keys, const std::string& key) {
  Step step{.place = checker.place_of(keys)};
  take(keys["ready"], step.wait_until_ready);
  take(keys["sensitive"], step.sensitive);
  take(keys["timeout_ms"], step.timeout_ms);
  const Json& argument = take_verb(keys, kStepVerbs, step);
  if (step.sensitive && step.kind == StepKind::kPress) {
    checker.report(keys["sensitive"], key + ".sensitive",
                   "keys that are pressed cannot be kept secret; give the text to \"type\"");
  }
  const Json& value =
      step.kind == StepKind::kWaitText ? take_verb(argument, kWaitVerbs, step) : argument;
  take(value, step.amount);
  if (step.kind == StepKind::kSignal) {
    step.amount = signal_number(value.text()).value_or(0);
  } else {
    take(value, step.text);
  }
  for (const Json& name : value.items())
    step.keys.push_back(parse_key(name.text()).value_or(Key{}));
  if (step.kind == StepKind::kResize) step.size = terminal_size_from(value);
  if (step.kind == StepKind::kClick) read_click(checker, value, key, step);
  if (value.is_bool() && !value.is_true()) {
    checker.report(value, key, "only true makes a step; write that, or remove the step");
  }
  return step;
}

void check_event_keys(Checker& checker, const Json& event, const std::string& key) {
  const std::string& type = event["type"].text();
  const std::pair<const char*, const char*> types_of_keys[] = {{"data", "input"},
                                                               {"sensitive", "input"},
                                                               {"columns", "resize"},
                                                               {"rows", "resize"},
                                                               {"signal", "signal"}};
  for (const auto& [name, owner] : types_of_keys) {
    const Json* value = event.find(name);
    if (value != nullptr && type != owner) {
      checker.report(*value, format("{}.{}", key, name),
                     format("only an event of type {} has this key", owner));
    } else if (value == nullptr && type == owner && name != std::string_view("sensitive")) {
      checker.report(event, format("{}.{}", key, name),
                     format("an event of type {} needs a valid value for this key", owner));
    }
  }
}

class InteractionReader {
 public:
  InteractionReader(Checker& checker, Scenario& scenario)
      : checker_(checker), scenario_(scenario) {}

  void read_events(const Json& events) {
    each_item(events, "events", [&](const Json& keys, const std::string& key) {
      if (keys["type"].is_null() || keys["at_ms"].is_null()) return;
      check_event_keys(checker_, keys, key);
      Event event{.size = terminal_size_from(keys), .place = checker_.place_of(keys)};
      take_choice(keys["type"], "input resize signal", event.kind);
      take(keys["at_ms"], event.at_ms);
      take(keys["data"], event.data);
      take(keys["sensitive"], event.sensitive);
      if (event.kind == Event::Kind::kSignal) {
        event.signal = signal_number(keys["signal"].text()).value_or(0);
      }
      if (event.kind == Event::Kind::kInput) check_input_is_open(keys, key);
      check_time(keys["at_ms"], key + ".at_ms", event.at_ms);
      scenario_.events.push_back(std::move(event));
    });
  }

  void read_steps(const Json& steps) {
    collect_holds();
    std::vector<Step>& all = scenario_.steps.emplace();
    each_item(steps, "steps", [&](const Json& keys, const std::string& key) {
      check_step(all.emplace_back(read_step(checker_, keys, key)), keys, key);
    });
  }

 private:
  void check_time(const Json& value, const std::string& key, std::int64_t at_ms) {
    if (!scenario_.events.empty() && at_ms < scenario_.events.back().at_ms) {
      checker_.report(value, key,
                      format("events must be in order, and the one before this is at {}",
                             scenario_.events.back().at_ms));
    }
    if (!scenario_.clock && at_ms > scenario_.timeout_ms) {
      checker_.report(value, key, format("this is after timeout_ms, {}", scenario_.timeout_ms));
    }
  }

  void check_input_is_open(const Json& keys, const std::string& key) {
    if (scenario_.stdio == Stdio::kPipes && scenario_.input) {
      checker_.report(keys, key, "with pipes, \"stdin\" is all the input and its pipe is closed");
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

  void check_step(const Step& step, const Json& keys, const std::string& key) {
    if (step.kind == StepKind::kPress || step.kind == StepKind::kPaste ||
        keys.find("type") != nullptr) {
      check_input_is_open(keys, key);
    }
    if ((step.kind == StepKind::kClick || step.kind == StepKind::kScroll) &&
        scenario_.stdio == Stdio::kPipes) {
      checker_.report(keys, key, "the mouse needs \"stdio: terminal\"");
    }
    if (step.kind == StepKind::kSnapshot && step.text == "final") {
      checker_.report(keys["snapshot"], key + ".snapshot",
                      "\"final\" is the name of the last screen; choose another");
    }
    if (step.kind == StepKind::kSnapshot || step.kind == StepKind::kCheckpoint) {
      const char* verb = step.kind == StepKind::kSnapshot ? "snapshot" : "checkpoint";
      const auto [first, is_new] = names_.emplace(std::pair(step.kind, step.text), key);
      if (!is_new) {
        checker_.report(keys[verb], format("{}.{}", key, verb),
                        format("duplicate name: {} has it too", first->second));
      }
    }
    if (step.kind == StepKind::kAdvance && !scenario_.clock) {
      checker_.report(keys, key + ".advance",
                      "needs a virtual clock, such as \"clock: 2020-01-01T00:00:00Z\"");
    }
    if (step.kind == StepKind::kRelease && !holds_.contains(step.text) && !checker_.full()) {
      checker_.report(keys["release"], key + ".release",
                      "nothing under \"replay\" has a \"hold\" of this name" +
                          suggestion(step.text, {holds_.begin(), holds_.end()}));
    }
  }

  Checker& checker_;
  Scenario& scenario_;
  std::set<std::string_view> holds_;
  std::map<std::pair<StepKind, std::string>, std::string> names_;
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
                     "\"shell\" has no one target to drive; use \"command\" or \"script\"");
    }
  }
  InteractionReader reader(checker, scenario);
  reader.read_events(events);
  if (steps.is_array()) reader.read_steps(steps);
}

}  // namespace retake
