#pragma once

#include <set>

#include "process/trace/file_calls.h"
#include "process/trace/record/stderr_mark.h"
#include "process/trace/remote/descriptor_watch.h"

namespace retake::process::trace {

/// Takes what is written to a terminal through stderr out of the stream, so that it can be drawn as
/// stderr's. Writes to other descriptors are not stopped, unless one is a copy of stderr.
class StderrWrites {
 public:
  StderrWrites(Tracer& tracer, FileCalls& calls, DescriptorWatch& watch);
  DrawStderr draw;

 private:
  void on_write(Call& call, bool is_vector);
  void on_copy(Call& call);
  void on_open(Call& call, const FileCall& file);
  void watch_result(Call& call);

  Tracer& tracer_;
  DescriptorWatch& watch_;
  /// Threads that have just asked stderr for its number, as libuv does before it opens it by name.
  std::set<pid_t> reopening_;
};

}  // namespace retake::process::trace
