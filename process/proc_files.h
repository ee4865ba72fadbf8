#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/os/fd.h"
#include "base/os/task_stat.h"

namespace retake::process {

/// The number after "NAME:" in a file such as status, io or fdinfo.
std::optional<std::int64_t> proc_field(std::string_view text, std::string_view name, int base = 10);
std::optional<TaskStat> task_stat_of(pid_t thread);
/// Its letter in /proc, and 'X' for a thread that is gone.
char kernel_state_of(pid_t thread);
/// Empty for a process that has ended.
std::vector<std::string> command_line_of(pid_t pid);
/// The pid that a process has in its own namespace.
std::optional<pid_t> inner_pid_of(pid_t pid);

/// Reads the files of threads again and again. Keeping them open makes a scan three times faster.
class ThreadFiles {
 public:
  ThreadFiles();

  enum File { kSchedstat, kStat, kChildren, kSyscall, kFileCount };

  /// The text lasts until the next call. Where there is none, errno says why.
  std::optional<std::string_view> read(pid_t pid, pid_t tid, File file);
  /// Closes the files of threads that were not read since the last call.
  void forget_unused();
  /// A file could not be opened for want of descriptors or memory, so no scan can be trusted.
  bool starved() const { return starved_; }

 private:
  struct Opened {
    Fd files[kFileCount];
    bool used = false;
  };
  std::unordered_map<pid_t, Opened> threads_;
  size_t most_kept_ = 0;
  bool starved_ = false;
  std::string buffer_ = std::string(1024, '\0');
};

}  // namespace retake::process
