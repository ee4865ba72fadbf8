#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace retake::process::trace {

/// Why this host does not let retake trace the children of `child`, if it does not. It tries on
/// `child` itself, which must be idle and must not mind a call that starts again.
std::optional<std::string> why_untraceable(pid_t child);

}  // namespace retake::process::trace
