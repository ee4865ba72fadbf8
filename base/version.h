#pragma once

#include <string_view>

namespace retake {

/// CMake and the packages read the version from here.
inline constexpr std::string_view kVersion = "0.2.0";

}  // namespace retake
