#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace retake::sandbox {

/// What /proc/PID/stat says of a process. One that has gone has the state 'X'.
struct ProcessUsage {
  pid_t pid = 0;
  char state = 'X';
  pid_t parent = 0;
  std::int64_t own_cpu_ms = 0;
  std::int64_t reaped_cpu_ms = 0;
  std::int64_t resident_kb = 0;

  bool is_alive() const { return state != 'X' && state != 'Z'; }
};

ProcessUsage usage_of(pid_t pid);
/// Its resident memory, with each shared page divided among those that share it. Slow.
std::int64_t proportional_memory_kb(const ProcessUsage& process);
std::int64_t open_files_of(pid_t pid);
/// The bytes that the files under a folder take up, each rounded up to whole pages as on a tmpfs.
std::int64_t bytes_under(const std::string& folder);

}  // namespace retake::sandbox
