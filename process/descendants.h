#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

namespace retake::process {

/// Only kernels that are built for checkpoints have it.
inline constexpr const char* kLastPidFile = "/proc/sys/kernel/ns_last_pid";

/// The pids in the text of a /proc/PID/task/TID/children file.
void append_pids(std::string_view text, std::vector<pid_t>& pids);
/// Parents come first. It stops once it has more than `most`, since a tree can grow faster than it
/// is read.
std::vector<pid_t> descendants_of(pid_t ancestor, size_t most);
/// Sends SIGKILL to every descendant of this process. One forked meanwhile is missed, so a
/// subreaper repeats this whenever a child ends.
void kill_descendants();

inline constexpr pid_t kSmallestPid = 10'000;

/// The pid that this process's pid namespace gave out last.
pid_t last_pid_given_out();
/// Uses up pids until the next has five digits. Smaller ones, as after a wrap or in a container,
/// could not be told from the counts, sizes and years that programs print.
void skip_small_pids();

}  // namespace retake::process
