#pragma once

#include <string_view>

#include "schemas/capture.h"

// `normalization.unordered: [lines]`, which Normalization::unordered holds as the terminal
// dimension.

namespace retake {

/// The word under `unordered` for a dimension.
std::string_view unordered_name_of(Dimension dimension);
bool has_unordered_lines(const Normalization& settings);
/// Sorts each stream and each transcript on its own. Screens keep their rows.
void sort_output_lines(Capture& capture);
/// Empties the same, as of output that was cut nothing says which lines are missing.
void drop_output_lines(Capture& capture);

}  // namespace retake
