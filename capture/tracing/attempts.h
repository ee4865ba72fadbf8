#pragma once

#include <optional>

#include "process/trace/record/places.h"
#include "schemas/capture.h"

namespace retake::normalize {
class Normalizer;
}

namespace retake::capture {

/// An access of a run with `observe: effects`, without the random parts of its names. Nothing where
/// it is only how a program or its libraries do their work on this host.
std::optional<Access> as_attempt(Access access, const process::trace::Places& places,
                                 const normalize::Normalizer& normalizer);

}  // namespace retake::capture
