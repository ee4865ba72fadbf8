#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace retake {

class Json;
struct Scenario;

/// What an update had to fix for a scenario's runs to be alike. Each is stored with the expected
/// output, and stands for the scenario's key of that name.
struct Pins {
  std::optional<std::int64_t> random_seed;
  std::optional<std::string> clock;  ///< As a scenario writes it.
  std::optional<std::int64_t> schedule;

  bool empty() const { return !random_seed && !clock && !schedule; }
  bool operator==(const Pins&) const = default;
};

/// From keys that fit kPinsShape.
Pins pins_from(const Json& keys);
/// The keys of those that are set.
Json keys_of(const Pins& pins);

/// Without those that the scenario sets itself, since its own keys win.
Pins pins_left_to(const Scenario& scenario, Pins pins);
/// The scenario as if it had these keys.
Scenario with_pins(Scenario scenario, const Pins& pins);

}  // namespace retake
