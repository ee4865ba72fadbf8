#pragma once

#include "capture/driving/session.h"
#include "capture/observation.h"
#include "normalize/normalizer.h"
#include "schemas/problem.h"

namespace retake::capture {

/// Notes the screen and what each process is doing, while they are still alive.
Impasse observe_impasse(Session& session, std::string summary, Place place);
/// Tells a person of it: the screen, the nearest text, and what each process waited for.
Problem explain(const Impasse& impasse, const normalize::Normalizer& normalizer);

}  // namespace retake::capture
