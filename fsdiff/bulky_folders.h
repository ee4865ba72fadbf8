#pragma once

#include <vector>

#include "schemas/capture.h"

namespace retake::fsdiff {

/// Makes one effect of each bulky folder that was created or deleted whole, such as node_modules:
/// its hash covers all that it holds, and its text lists that. The effects are in order of path.
void fold_bulky_folders(std::vector<FileEffect>& effects);

}  // namespace retake::fsdiff
