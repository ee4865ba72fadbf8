#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

namespace retake {

/// Each gives the number of bytes that it moved. Where that is short, errno is EFAULT for a bad
/// address, and EPERM where the process is closed to this one.
size_t read_process_memory(pid_t thread, std::uint64_t address, void* into, size_t size);
size_t write_process_memory(pid_t thread, std::uint64_t address, const void* from, size_t size);

}  // namespace retake
