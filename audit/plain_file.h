#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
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

/// As lstat. Nothing for "".
std::optional<struct stat> status_of(const std::string& path);
/// Empty for anything but a link.
std::string link_target_of(const std::string& path);
/// Whether two files or links have the same type and content, and can be read and run alike.
bool is_same_file(const std::string& a, const std::string& b);
/// Copies a file or a link with its mode and times. `to` does not exist, and its folder does.
Result<> copy_file(const std::string& from, const std::string& to);

/// Calls `visit` with the path of each entry under `folder`, and enters a folder where it says so.
/// What cannot be listed is passed over, and the first such failure is the result.
using EntryVisitor = std::function<bool(const std::string& path, const struct stat& status)>;
Result<> walk_folder(const std::string& folder, const EntryVisitor& visit);

}  // namespace retake::audit
