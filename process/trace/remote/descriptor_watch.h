#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "process/trace/remote/remote_calls.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Stops the calls that write to or copy one descriptor of one process, and leaves all others fast.
///
/// A filter for that descriptor would last for ever, and in all descendants. A process is therefore
/// stepped from call to call at first, which is enough for a shell's redirection.
class DescriptorWatch final : public Observer {
 public:
  /// Whether the descriptor is still what it was watched for.
  using StillWanted = std::function<bool(const TracedThread&, int fd)>;

  DescriptorWatch(Tracer& tracer, FilterCompiler compile);
  /// The calls in question. Handlers for them are added with Tracer::handle.
  static std::vector<SyscallRule> rules_for(int fd);
  /// It holds from the thread's next call on.
  void watch(const TracedThread& thread, int fd, StillWanted still_wanted);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_step(Call& call) override;
  void on_end(TracedThread& thread, int status) override;

 private:
  struct Watched {
    std::map<int, StillWanted> stepped;
    std::set<int> filtered;
    int steps = 0;
    bool redirected_stdout = false;  ///< By itself, so it is likely to undo that.
    bool takes_no_filter = false;
  };
  void add_filter(const TracedThread& thread);

  Tracer& tracer_;
  FilterCompiler compile_;
  std::unordered_map<pid_t, Watched> processes_;
};

}  // namespace retake::process::trace
