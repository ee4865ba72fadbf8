#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <vector>

#include "process/blocked_call.h"
#include "process/proc_files.h"

namespace retake::process {

struct ThreadScan {
  pid_t tid = 0;
  char state = '?';
  bool busy = false;
  Nanos cpu = 0;
  std::int64_t turns = 0;  ///< How often it has been given a CPU.
  std::int64_t minor_faults = 0;
  BlockedCall call;
};

struct ProcessScan {
  pid_t pid = 0;
  TaskStat stat;
  bool helper = false;  ///< A service, or something that `setup` left running.
  std::vector<ThreadScan> threads;
  bool set_aside = false;

  /// With that of the children that it has waited for.
  Nanos cpu() const;
  bool ended() const { return stat.state == 'Z' && stat.threads <= 1; }
};

/// One pass over the reaper's descendants, parents before their children.
struct TreeScan {
  std::vector<ProcessScan> processes;
  bool busy = false;  ///< A thread was running, or came or went during the pass.
  /// Two passes that are not busy and agree on this saw no thread run between them.
  std::uint64_t fingerprint = 0;
  /// CPU time of all that ever ran under the reaper. Only a whole pass has it.
  Nanos cpu = 0;
};

/// The processes that a run owns, as /proc shows them.
class TreeScanner {
 public:
  enum class Detail {
    kCallsUnlessBusy,   ///< Stops at the first busy thread.
    kStatesUnlessBusy,  ///< The same without the calls.
    kWholeWithCalls,
    kWhole,
  };

  explicit TreeScanner(pid_t reaper) : reaper_(reaper) {}

  TreeScan scan(Detail detail);
  bool starved() const { return files_.starved(); }
  /// The process, its session and its descendants are not the target's.
  void add_helper(pid_t pid);
  /// The process does not make the tree busy, and its descendants are not scanned.
  void set_aside(pid_t pid) { set_aside_.emplace(pid, 0); }
  /// Those that are set aside, after dropping each that has not run since the last call.
  std::vector<pid_t> review_set_aside();
  bool has_set_aside() const { return !set_aside_.empty(); }
  /// Says whether a thread in a tracing stop waits only for retake's tracer, and so is busy.
  std::function<bool(pid_t)> will_resume;
  /// Says whether a scheduler holds such a thread at a call which cannot go on.
  std::function<bool(pid_t)> is_parked;
  /// What is left of a thread's time-out or timer, where retake keeps those in the kernel's place.
  std::function<std::optional<Nanos>(pid_t)> time_left;

 private:
  bool is_helper(const ProcessScan& process);
  void forget_ended_helpers(const TreeScan& tree);
  bool scan_process(ProcessScan& process, Detail detail, std::vector<pid_t>& children);
  bool scan_thread(pid_t pid, ThreadScan& thread, TaskStat& stat, bool with_call);

  pid_t reaper_;
  std::map<pid_t, std::int64_t> helpers_;     ///< Each with its start time, as pids are reused.
  std::map<pid_t, std::uint64_t> set_aside_;  ///< Each with its fingerprint at the last review.
  ThreadFiles files_;
  std::pair<pid_t, pid_t> last_running_;  ///< A process and its thread.
};

}  // namespace retake::process
