// `events` are steps that each wait for their time.
#include "schemas/scenario/internal.h"
#include "schemas/scenario/shared_keys.h"
#include "schemas/scenario/verbs.h"

namespace retake {
namespace {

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

Step step_for_event(const Json& keys) {
  const std::string& type = keys["type"].text();
  if (type == "signal") return make_step("signal", keys["signal"]);
  if (type == "resize") {
    return make_step("resize",
                     Json::object({{"columns", keys["columns"]}, {"rows", keys["rows"]}}));
  }
  return {verb::Send{keys["data"].text()}, "input", keys["data"], Permit::kInput, kMainProgram};
}

void check_event_time(Checker& checker, const Json& at_ms, const std::string& key,
                      const Scenario& scenario) {
  if (!scenario.events.empty() && at_ms.integer() < scenario.events.back().at_ms) {
    checker.report(at_ms, key,
                   format("events must be in order, and the one before this is at {}",
                          *scenario.events.back().at_ms));
  }
  if (!scenario.clock && at_ms.integer() > scenario.timeout_ms) {
    checker.report(at_ms, key, format("this is after timeout_ms, {}", scenario.timeout_ms));
  }
}

}  // namespace

void read_events(Checker& checker, const Json& events, Scenario& scenario) {
  each_item(events, "events", [&](const Json& keys, const std::string& key) {
    if (keys["type"].is_null() || keys["at_ms"].is_null()) return;
    check_event_keys(checker, keys, key);
    check_event_time(checker, keys["at_ms"], key + ".at_ms", scenario);
    Step step = step_for_event(keys);
    step.place = checker.place_of(keys);
    step.wait_until_ready = false;
    take(keys["at_ms"], step.at_ms);
    take(keys["sensitive"], step.sensitive);
    if (step.permit == Permit::kInput && scenario.stdio == Stdio::kPipes && scenario.input) {
      checker.report(keys, key, kInputIsClosed);
    }
    scenario.events.push_back(std::move(step));
  });
}

}  // namespace retake
