#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "process/trace/tracer.h"

namespace retake::process::trace {

/// The oldest that retake runs on, so that no program counts on a call that the host lacks.
inline constexpr std::string_view kKernelRelease = "5.10.0";
inline constexpr std::string_view kKernelVersion = "#1 SMP";

/// Answers `uname`. Without a name, the host's shows.
void answer_uname(Tracer& tracer, std::optional<std::string> hostname);
/// Answers `sysinfo` for a machine of this size, and shows the limits that follow from the size.
void answer_memory_size(Tracer& tracer, std::int64_t memory_mb);
/// Gives every file system that has a size the same one.
void answer_disk_size(Tracer& tracer);

/// The part of the machine's memory or disk that is free, always.
constexpr std::int64_t free_part_of(std::int64_t size) { return size / 4 * 3; }

}  // namespace retake::process::trace
