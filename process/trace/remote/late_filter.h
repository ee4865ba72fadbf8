#pragma once

#include <unordered_map>

#include "process/trace/file_view.h"
#include "process/trace/remote/remote_calls.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Keeps programs such as sudo working in an ordinary user's run without a sandbox.
///
/// A process must give up all new privileges for good before it may load a filter. Processes
/// therefore start without one and are stepped, and one that runs such a program is let go. Only a
/// process that makes many calls gets the filter.
class LateFilter final : public Observer {
 public:
  LateFilter(Tracer& tracer, FileView& view, FilterCompiler compile);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_step(Call& call) override;
  void on_end(TracedThread& thread, int status) override;

 private:
  bool runs_privileged_program(const Call& call);
  void add_filter(const TracedThread& thread);

  Tracer& tracer_;
  FileView& view_;
  FilterCompiler compile_;
  long exec_number_ = call_number("execve");
  std::unordered_map<pid_t, int> steps_;
};

}  // namespace retake::process::trace
