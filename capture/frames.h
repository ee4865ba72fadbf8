#pragma once

#include <vector>

#include "normalize/normalizer.h"

namespace retake::capture {

/// Puts `raw` into the evidence, normalized, and keeps the evidence's steps pointing at them.
void add_frames(std::vector<Frame> raw, const normalize::Normalizer& normalizer,
                normalize::Completeness completeness, Evidence& evidence);

}  // namespace retake::capture
