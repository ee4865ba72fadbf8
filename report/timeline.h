#pragma once

#include <functional>
#include <optional>
#include <string>

#include "schemas/capture.h"

// A run from moment to moment, for the player and for animations.

namespace retake::report {

struct Mark {
  /// kStart is the screen that the first step found.
  enum class Kind { kStep, kFailedStep, kRequest, kStart };
  Kind kind = Kind::kStep;
  std::string text;
  std::string note;
};

/// A screen changed, or a step or a request came. A step comes once its screen is complete.
struct Moment {
  std::int64_t at_ms = 0;
  std::string program;             ///< As in a Frame.
  const Screen* screen = nullptr;  ///< A hidden cursor is at -1, -1.
  std::optional<Mark> mark;
};

struct TimelineLimits {
  size_t pictures = 0;  ///< Between the marks, each of which has its own.
  size_t marks = 0;     ///< Of each kind. A step that failed is never left out.
};

/// Plays the frames. A baseline has none, and gives the screens that it kept, without times.
/// Returns how many marks were left out.
size_t play_run(const Capture& capture, TimelineLimits limits,
                const std::function<void(const Moment&)>& visit);

}  // namespace retake::report
