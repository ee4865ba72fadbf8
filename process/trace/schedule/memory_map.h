#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "process/trace/tracee.h"

namespace retake::process::trace {

/// A line of /proc/PID/maps.
struct Mapping {
  Address start = 0;
  Address end = 0;
  bool is_shared = false;
  bool is_writable = false;
  std::uint64_t offset = 0;
  std::string file;  ///< Its device and inode.
};

std::vector<Mapping> mappings_of(pid_t thread);
/// Of the bytes in all the memory that the thread can write.
std::uint64_t hash_writable_memory(const TracedThread& thread);

}  // namespace retake::process::trace
