#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <functional>
#include <string>

#include "process/trace/file_view.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// What any of the calls like `stat` is about to tell a thread, in one form.
struct FileStatus {
  const TracedThread& thread;
  /// How the call named the file.
  int folder = AT_FDCWD;
  Address path = 0;
  int flags = 0;

  /// Its owner, group, size, blocks and times may be changed, and so may `born`.
  struct stat file {};
  timespec born{};

  std::string resolve(FileView& view) const;
};

using StatusEditor = std::function<void(FileStatus&)>;

/// Passes each answer of those calls through `edit`. Of `statx`, only where the conditions hold.
void trap_stat_calls(Tracer& tracer, const StatusEditor& edit,
                     Tracer::Conditions statx_conditions = {});
void trap_statx(Tracer& tracer, const StatusEditor& edit, Tracer::Conditions conditions);

}  // namespace retake::process::trace
