#pragma once

#include <optional>

namespace retake::replay {

/// Each command shim is a link to retake. Where this process was started through one, it asks the
/// run's server what to print, and returns the code to exit with.
std::optional<int> run_if_called_as_shim(int argc, char** argv);

}  // namespace retake::replay
