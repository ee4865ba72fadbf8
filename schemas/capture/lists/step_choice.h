#pragma once

#include "schemas/capture/lists/record.h"

namespace retake {
namespace shape::stored {

inline constexpr Field kChoiceFields[] = {
    {"step", kText, "The step and its `if`.", "", true},
    {"taken", kFlag, "Whether the screen showed the text.", "", true},
};
inline constexpr Shape kStepChoice = object(kChoiceFields);

}  // namespace shape::stored

inline void write_record(JsonLayout& out, const StepChoice& choice) {
  out.open_object(JsonLayout::kOneLine).key("step").text(choice.step);
  out.key("taken").flag(choice.taken).close();
}

inline void read_record(const ListReader& /*reader*/, const Json& keys, StepChoice& choice) {
  choice = {keys["step"].text(), keys["taken"].is_true()};
}

inline Listing listing_of(const StepChoice& choice) {
  return {format("{}: {}", choice.taken ? "taken" : "not taken", choice.step)};
}

}  // namespace retake
