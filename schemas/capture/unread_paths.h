#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "schemas/capture.h"

// A capture names the places that a snapshot could not read only in the reasons of its residual
// unknowns. fsdiff writes those and compare reads them back, so their wording is part of the
// format.

namespace retake {

/// "cannot read PATH: CAUSE", where `path` is spelled as an effect's.
std::string unread_path_reason(std::string_view path, int error_number);

/// "cannot read COUNT more", for the places that are not named.
std::string more_unread_reason(size_t count);

/// The path that `unknown` says was not read; empty where it only counts some, so that they may be
/// anywhere. Nothing for an unknown of another kind.
std::optional<std::string> unread_path_in(const Unobserved& unknown);

}  // namespace retake
