#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace retake {

/// The fields of a process's or a thread's `stat` file in /proc that retake uses.
struct TaskStat {
  char state = '?';
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  unsigned terminal = 0;  ///< The controlling terminal's device number, or 0.
  pid_t foreground_group = 0;
  bool has_run_exec = true;
  std::int64_t minor_faults = 0;
  std::int64_t user_ticks = 0;
  std::int64_t system_ticks = 0;
  std::int64_t reaped_cpu_ticks = 0;
  int threads = 0;
  std::int64_t start_ticks = 0;  ///< With the pid, it tells a process from a later one.
  std::int64_t resident_pages = 0;
  std::uint64_t caught_signals = 0;
};

std::optional<TaskStat> parse_task_stat(std::string_view text);

}  // namespace retake
