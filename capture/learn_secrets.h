#pragma once

#include "capture/observation.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// A value that a name or a shape gives away in one place, as `password = VALUE` in a file does, is
/// a secret in the others too. The result removes those of the run's output and small files. It
/// also numbers their UUIDs, where a preset asks for that.
normalize::Normalizer learn_secrets(const normalize::Normalizer& normalizer,
                                    const Observation& observation);

}  // namespace retake::capture
