#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/os/fd.h"
#include "process/trace/tracee.h"

namespace retake::process::trace {

class StandIns;

/// The file system as the traced processes see it, which retake itself stands outside of.
class FileView {
 public:
  /// From now on a stand-in goes by the path that it stands for.
  void set_stand_ins(StandIns& stand_ins) { stand_ins_ = &stand_ins; }
  /// The absolute path, free of links, that the thread means by `path` under descriptor `folder`.
  /// It need not exist. It is empty for what has no path, such as a pipe.
  std::string resolve(const TracedThread& thread, int folder, std::string_view path,
                      bool follow_last_link);
  /// The same for an open descriptor. It is empty for a file that was removed, too.
  static std::string path_of(const TracedThread& thread, int fd);
  /// As lstat, for a result of `resolve`.
  std::optional<struct stat> status(const std::string& resolved) const;

 private:
  std::optional<std::string> link_target(const TracedThread& thread, const std::string& path);
  std::string real_path_of(const std::string& path) const;

  Fd root_;
  /// What `link_target` gave for paths that only installing changes. Most opens are of those.
  std::unordered_map<std::string, std::optional<std::string>> installed_;
  StandIns* stand_ins_ = nullptr;
};

}  // namespace retake::process::trace
