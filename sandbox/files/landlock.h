#pragma once

#include <set>
#include <string>

#include "base/os/fd.h"
#include "sandbox/files/file_rules.h"

namespace retake::sandbox {

// The versions of Landlock that first had each guard.
inline constexpr int kLandlockFiles = 2;     ///< Linux 5.19. The first forbade moving any file.
inline constexpr int kLandlockTruncate = 3;  ///< Linux 6.2
inline constexpr int kLandlockScopes = 6;    ///< Linux 6.12: signals and abstract sockets.
inline constexpr int kLandlockSockets = 9;   ///< Linux 7.1: Unix sockets with a path.

/// 0 where this kernel has none that retake can use.
int landlock_version();

/// Puts the reaper, and so the whole run, in one domain, within which processes may signal and
/// connect to one another, and outside which they may do neither, but for the sockets under
/// `shared`. Unless `writable` is empty, nothing outside it can be opened for writing: a read-only
/// mount does not stop that for a FIFO.
Result<> enclose_run_in_reaper(int version, const std::set<std::string>& shared,
                               const std::set<std::string>& writable);

/// The fallback's rules for files. Each child takes them on top of the reaper's domain, which
/// leaves the reaper able to clean up.
Result<Fd> make_file_rules(int version, const FileRules& view);
bool restrict_files_in_child(int rules);

}  // namespace retake::sandbox
