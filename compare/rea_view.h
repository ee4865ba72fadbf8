#pragma once

#include <utility>

#include "schemas/capture.h"

namespace retake::compare {

/// Both captures without what REA's version 2 cannot hold, and with a residual unknown for what
/// can therefore not be compared.
std::pair<Capture, Capture> reduce_to_rea_v2(const Capture& expected, const Capture& actual);

}  // namespace retake::compare
