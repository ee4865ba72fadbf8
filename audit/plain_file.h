#pragma once

#include <functional>
#include <string>

#include "base/os/fd.h"

// An audited folder chooses what its paths are: a FIFO, a device, a link to anywhere.

namespace retake::audit {

/// Fails for anything but a plain file, and for a link to one.
Result<Fd> open_if_plain(const std::string& path);
/// Empty where it is absent, not plain or larger than `limit`.
std::string read_if_plain(const std::string& path, size_t limit = 64 << 20);
/// Calls `take` with each piece of the file in turn.
Result<> read_in_pieces(const std::string& path, const std::function<void(std::string_view)>& take);

}  // namespace retake::audit
