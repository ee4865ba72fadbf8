#pragma once

#include <vector>

#include "base/json_layout.h"
#include "schemas/capture/list_reader.h"

// In a file, each step's screen is the rows that differ from the one before.

namespace retake {

void write_step_screens(JsonLayout& out, const std::vector<Screen>& screens);
std::vector<Screen> read_step_screens(const Json& list, const ListReader& lists, Checker& checker);

}  // namespace retake
