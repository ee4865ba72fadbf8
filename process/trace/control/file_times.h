#pragma once

#include <sys/stat.h>

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "process/trace/control/clock_reads.h"
#include "process/trace/control/python_cache.h"
#include "process/trace/file_calls.h"
#include "process/trace/stat_calls.h"

namespace retake::process::trace {

/// Shows each file with the virtual time of its last change. The files keep their real times.
class FileTimes {
 public:
  FileTimes(Tracer& tracer, FileCalls& calls, FileView& view, VirtualClock& clock,
            ClockReads& reads);
  /// What retake itself put under this folder dates from the clock's start.
  void set_run_root(std::string folder) { run_root_ = std::move(folder); }
  /// Dates the writes to open files, which make no stop. It must come before the clock moves.
  void note_writes();

 private:
  using FileId = std::pair<dev_t, ino_t>;
  /// What tells that a file was written.
  struct Content {
    Nanos real_time = 0;
    std::int64_t size = 0;
    bool operator==(const Content&) const = default;
  };
  struct Times {
    Nanos accessed = 0;
    Nanos modified = 0;
    Nanos changed = 0;
    Nanos born = 0;
  };
  struct Entry {
    Content content;
    Times times;
    Nanos opened = INT64_MIN;  ///< When it was last opened for writing.
  };

  void show_times(FileStatus& status);
  Times times_to_show(const FileStatus& status);
  Times times_from_before(const struct stat& real, bool is_own_file) const;
  bool is_own(const std::string& path, const struct stat& real) const;

  void on_call(Call& call, const FileCall& file);
  void on_opened(const TracedThread& thread, int fd, const FileCall& file, bool existed);
  void let_go(const FileId& id);
  void on_changed(const FileCall& file);
  void set_times(const FileCall& file, Nanos stamp);
  Entry* entry_at(const std::string& path);
  Entry* update(const struct stat& real);
  void touch(const std::string& path, Nanos stamp, bool is_new);
  Nanos next_stamp();

  FileView& view_;
  VirtualClock& clock_;
  ClockReads& reads_;
  PythonCache python_cache_;
  std::string run_root_;
  Nanos real_start_;
  Nanos last_stamp_;
  std::map<FileId, Entry> entries_;
  std::deque<std::pair<FileId, Fd>> open_files_;  ///< The most lately written come last.
};

}  // namespace retake::process::trace
