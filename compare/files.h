#pragma once

#include <string>
#include <vector>

#include "compare/differ.h"

namespace retake::compare {

/// Compares two lists of effects, path by path. Places start with `prefix`.
void compare_effects(Differ& differ, const std::string& prefix,
                     const std::vector<FileEffect>& expected,
                     const std::vector<FileEffect>& actual);

}  // namespace retake::compare
