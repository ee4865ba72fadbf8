#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "process/trace/file_calls.h"

namespace retake::process::trace {

/// Python keeps the time of each source file in its compiled form, and would compile its library
/// anew on seeing other times. So it reads a copy of that, with the time that it will be shown.
class PythonCache {
 public:
  /// Gives the second of its last change that the run sees for a file.
  using ShownTime = std::function<time_t(const struct stat&)>;

  PythonCache(FileCalls& calls, FileView& view, ShownTime shown_time);

 private:
  /// The thread first opens the real file, so that the sandbox has its say. It then repeats the
  /// call twice: to close that, and to open the copy.
  struct Swap {
    std::string path;
    std::string content;
    int real_fd = -1;
  };

  void on_open(Call& call, const FileCall& file);
  void start_swap(CallReturn& outcome, const std::string& path, time_t real, time_t shown);

  FileView& view_;
  ShownTime shown_time_;
  std::unordered_map<pid_t, Swap> swaps_;
};

}  // namespace retake::process::trace
