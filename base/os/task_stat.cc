#include "base/os/task_stat.h"

#include <array>
#include <charconv>

namespace retake {

std::optional<TaskStat> parse_task_stat(std::string_view text) {
  // The name, which may hold anything, ends at the last parenthesis. Fields count as in proc(5).
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos || name_end + 4 > text.size()) return std::nullopt;
  constexpr std::int64_t kForkedWithoutExec = 0x40;
  std::array<std::int64_t, 35> field{};
  const char* at = text.data() + name_end + 3;
  const char* end = text.data() + text.size();
  for (size_t i = 4; i < field.size() && at < end; ++i) {
    at = std::from_chars(at + 1, end, field[i]).ptr;
  }
  TaskStat stat;
  stat.state = text[name_end + 2];
  stat.parent = static_cast<pid_t>(field[4]);
  stat.group = static_cast<pid_t>(field[5]);
  stat.session = static_cast<pid_t>(field[6]);
  stat.terminal = static_cast<unsigned>(field[7]);
  stat.foreground_group = static_cast<pid_t>(field[8]);
  stat.has_run_exec = (field[9] & kForkedWithoutExec) == 0;
  stat.minor_faults = field[10];
  stat.user_ticks = field[14];
  stat.system_ticks = field[15];
  stat.reaped_cpu_ticks = field[16] + field[17];
  stat.threads = static_cast<int>(field[20]);
  stat.start_ticks = field[22];
  stat.resident_pages = field[24];
  stat.caught_signals = static_cast<std::uint64_t>(field[34]);
  return stat;
}

}  // namespace retake
