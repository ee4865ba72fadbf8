#pragma once

#include <unordered_set>

#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Closes the ways around the tracer, and recognizes the programs that cannot run under it.
class EscapeGuards final : public Observer {
 public:
  /// Where the target is `untrusted`, it may load no seccomp filter of its own.
  EscapeGuards(Tracer& tracer, bool untrusted);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;

 private:
  void guard_filters(bool untrusted);
  void keep_memory_open();

  Tracer& tracer_;
  std::unordered_set<pid_t> undumpable_;  ///< Processes that believe so.
};

}  // namespace retake::process::trace
