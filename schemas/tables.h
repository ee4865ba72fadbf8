#pragma once

#include "schemas/document/shape.h"

// The tables of the formats. The files *.schema.json and the key tables of the manual are made from
// them by `./dev schemas`.

namespace retake {

extern const Shape kScenarioShape;
extern const Shape kStepShape;
/// retake.yaml
extern const Shape kProjectShape;
extern const Shape kCaptureShape;
extern const Shape kReaCaptureShape;

}  // namespace retake
