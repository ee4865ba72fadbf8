#pragma once

#include <unordered_map>

#include "process/trace/file_calls.h"

namespace retake::process::trace {

/// Between fork and exec, /proc shows a child under its parent's name, so `cmd & ps` and tmux's
/// window names are races. A thread that opens a new child's entry there waits until the child has
/// made its exec or is blocked.
class NewChildren : public Observer {
 public:
  NewChildren(Tracer& tracer, FileCalls& calls);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;

 private:
  struct Child {
    pid_t inner_pid = 0;  ///< 0 until it is needed.
    int waits = 0;
  };

  void on_open(Call& call, pid_t inner_pid);
  bool is_on_its_way(pid_t pid) const;

  const Tracer& tracer_;
  std::unordered_map<pid_t, Child> children_;
};

}  // namespace retake::process::trace
