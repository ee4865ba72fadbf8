#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace retake::sandbox {

/// Where a container sees the bundle, and what is in it beside the libraries.
inline constexpr std::string_view kBundleFolder = "/.retake";
inline constexpr std::string_view kBundleProgram = "retake";
/// These cannot be opened, and cover what is hidden.
inline constexpr std::string_view kClosedFile = "closed-file";
inline constexpr std::string_view kClosedFolder = "closed-folder";

/// Fills the new `folder` with this program, its loader and its libraries, so that it runs in an
/// image with any C library or none.
Result<> make_bundle(const std::string& folder);

}  // namespace retake::sandbox
