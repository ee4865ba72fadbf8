#pragma once

#include "schemas/document/shape.h"

// The tables of the formats. The files *.schema.json and the key tables of the manual are made from
// them by `./dev schemas`.

namespace retake {

// Choices that several tables offer. A test holds them to the names in schemas/names.h.
inline constexpr const char* kExitReasonWords =
    "exited stopped timeout idle_timeout step_failed resource_limit cancelled";
inline constexpr const char* kIgnorableWords =
    "terminal exit filesystem protocol process shim access styles step_screens erased";

extern const Shape kScenarioShape;
/// retake.yaml
extern const Shape kProjectShape;
extern const Shape kCaptureShape;
extern const Shape kPinsShape;
extern const Shape kReaCaptureShape;

}  // namespace retake
