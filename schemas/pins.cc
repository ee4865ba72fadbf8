#include "schemas/pins.h"

#include "schemas/document/checker.h"
#include "schemas/scenario.h"
#include "schemas/scenario/scalars.h"

namespace retake {

Pins pins_from(const Json& keys) {
  Pins pins;
  take(keys["random_seed"], pins.random_seed);
  take(keys["clock"], pins.clock);
  take(keys["schedule"], pins.schedule);
  return pins;
}

Json keys_of(const Pins& pins) {
  Json keys = Json::object();
  if (pins.random_seed) keys.set("random_seed", pins.random_seed);
  if (pins.clock) keys.set("clock", pins.clock);
  if (pins.schedule) keys.set("schedule", pins.schedule);
  return keys;
}

Pins pins_left_to(const Scenario& scenario, Pins pins) {
  if (scenario.random_seed) pins.random_seed.reset();
  if (scenario.clock) pins.clock.reset();
  if (scenario.schedule) pins.schedule.reset();
  return pins;
}

Scenario with_pins(Scenario scenario, const Pins& pins) {
  const Pins left = pins_left_to(scenario, pins);
  // A container reads the scenario from its document again.
  const Json keys = keys_of(left);
  for (const JsonMember& member : keys.members()) scenario.document.set(member.key, member.value);
  if (left.random_seed) scenario.random_seed = left.random_seed;
  if (left.clock) scenario.clock = parse_clock(*left.clock);
  if (left.schedule) scenario.set_schedule(*left.schedule);
  return scenario;
}

}  // namespace retake
