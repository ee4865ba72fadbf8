#pragma once

#include <string_view>

#include "schemas/capture.h"

// A baseline keeps only an excerpt of bulky output: its first and last lines, and between them
// lines that hold the digests of the rest. Any change to the output still changes the excerpt.

namespace retake {

/// Output with more bytes than this is bulky.
inline constexpr size_t kMostBytesStoredWhole = 1'000'000;

/// Whether the line of an excerpt stands for text that was left out.
bool is_omission(std::string_view line);

bool has_bulky_output(const Capture& capture);
/// Replaces each bulky output by its excerpt. An item of its list may hold many lines, joined.
void excerpt_bulky_output(Capture& capture);
/// Gives each of such joined lines an item of its own.
void split_joined_output(Capture& capture);

}  // namespace retake
