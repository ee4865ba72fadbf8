#pragma once

#include <string>
#include <vector>

#include "schemas/capture.h"

namespace retake::report {

/// The screens of an animation, each named for the step that left it. The run's own times are not
/// used, so one behaviour gives one animation.
struct Scenes {
  std::vector<Screen> screens;
  int each_ms = 1000;
};

Scenes scenes_of(const Capture& capture);

}  // namespace retake::report
