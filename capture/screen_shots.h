#pragma once

#include "capture/observation.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// Blanks the cells, and moves a cursor among them to their corner.
void mask_screen(Screen& screen, const Rectangle& cells);
/// Keeps the cells alone. A cursor outside them goes to their corner.
void crop_screen(Screen& screen, const Rectangle& cells);

/// A rectangle could cut such a screen's secret into pieces that nobody would know for one.
bool shows_secret(const RawScreen& raw, const normalize::Normalizer& normalizer);

/// Rectangles count cells as the program drew them. Only where the screen shows a secret are they
/// applied after normalizing.
Screen normalize_shot(ScreenShot shot, const normalize::Normalizer& normalizer,
                      normalize::Completeness completeness);

}  // namespace retake::capture
