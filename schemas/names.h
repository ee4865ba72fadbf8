#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "schemas/common.h"

// The words that files and messages use for shared values. Readers take them in any letter case.

namespace retake {

inline constexpr Dimension kDimensions[] = {
    Dimension::kTerminal, Dimension::kExit, Dimension::kFilesystem, Dimension::kProtocol,
    Dimension::kProcess,  Dimension::kShim, Dimension::kAccess};

std::string_view name_of(Dimension dimension);
std::string_view name_of(ExitReason reason);
std::string_view name_of(SandboxMode mode);
std::optional<Dimension> dimension_named(std::string_view name);
std::optional<ExitReason> exit_reason_named(std::string_view name);
std::optional<SandboxMode> sandbox_mode_named(std::string_view name);
/// From the names of dimensions, and "styles".
Ignored ignored_named(const std::vector<std::string>& names);

/// What cut a capture, where that is no key under `limits`.
inline constexpr std::string_view kLimitOfTerminal = "terminal";
/// "limits.files", or words for a limit that has no key.
std::string limit_in_words(std::string_view limit);

/// "FILE:LINE:COLUMN", or as much of it as is known.
std::string to_string(const SourceLocation& place);

}  // namespace retake
