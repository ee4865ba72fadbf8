#include "sandbox/limits/tree_usage.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/os/task_stat.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::sandbox {

ProcessUsage usage_of(pid_t pid) {
  const auto stat = parse_task_stat(read_file(format("/proc/{}/stat", pid)).value_or(""));
  if (!stat) return {pid};
  const std::int64_t tick_ms = 1000 / ::sysconf(_SC_CLK_TCK);
  // A leader that has exited shows as a zombie while its other threads go on.
  const char state = stat->state == 'Z' && stat->threads > 1 ? 'S' : stat->state;
  return {pid,
          state,
          stat->parent,
          (stat->user_ticks + stat->system_ticks) * tick_ms,
          stat->reaped_cpu_ticks * tick_ms,
          stat->resident_pages * (::getpagesize() / 1024)};
}

std::int64_t proportional_memory_kb(const ProcessUsage& process) {
  const auto text = read_file(format("/proc/{}/smaps_rollup", process.pid));
  if (!text) return text.error().error_number == EACCES ? process.resident_kb : 0;
  for (const std::string_view line : split(*text, '\n')) {
    if (!line.starts_with("Pss:") || !line.ends_with("kB")) continue;
    return parse_integer(trim(line.substr(4, line.size() - 6))).value_or(0);
  }
  return 0;
}

std::int64_t open_files_of(pid_t pid) {
  const auto names = list_folder(format("/proc/{}/fd", pid));
  return names ? static_cast<std::int64_t>(names->size()) : 0;
}

std::int64_t bytes_under(const std::string& folder) {
  constexpr std::int64_t kPage = 4096;
  std::int64_t bytes = 0;
  for (std::vector<std::string> left{folder}; !left.empty();) {
    const std::string next = std::move(left.back());
    left.pop_back();
    for (const std::string& name : list_folder(next).value_or(std::vector<std::string>{})) {
      std::string path = join_path(next, name);
      struct stat info {};
      if (::lstat(path.c_str(), &info) != 0) continue;
      if (S_ISDIR(info.st_mode)) {
        left.push_back(std::move(path));
      } else if (S_ISREG(info.st_mode)) {
        const auto used = std::min<std::int64_t>(info.st_size, info.st_blocks * 512);
        bytes += (used + kPage - 1) / kPage * kPage;
      }
    }
  }
  return bytes;
}

}  // namespace retake::sandbox
