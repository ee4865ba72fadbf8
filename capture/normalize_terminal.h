#pragma once

#include <optional>

#include "capture/observation.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// Nothing for a program on pipes of which no snapshot was taken. It empties `output`.
std::optional<TerminalCapture> normalize_terminal(ObservedOutput& output,
                                                  const normalize::Normalizer& normalizer);

}  // namespace retake::capture
