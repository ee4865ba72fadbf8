#pragma once

#include <sys/resource.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/clock.h"
#include "sandbox/connection_gate.h"
#include "sandbox/limits/cgroup.h"
#include "sandbox/limits/tree_usage.h"
#include "schemas/evidence.h"

namespace retake::sandbox {

/// Holds a run's whole tree to its `resources`: by a cgroup where one is delegated, and by rlimits
/// and sampling for the rest.
class Limiter {
 public:
  /// What is watched.
  struct Tree {
    pid_t reaper = 0;
    TreeLister list;
    /// The run's temporary folder as retake reaches it.
    std::string tmp;
    bool tmp_is_own_filesystem = false;
  };

  explicit Limiter(const Resources& limits);

  /// The size for a private /tmp. It is a little over the limit, so that passing that can be seen.
  std::int64_t tmp_bytes() const;
  /// -1 where there is no cgroup. The reaper must keep it.
  int cgroup_door() const { return cgroup_ ? cgroup_->door() : -1; }
  /// `own_users` says that the run has a user namespace, in which the kernel counts its tasks
  /// apart. Returns null, or what it could not do.
  const char* apply_in_child(bool own_users) const;
  /// Replaces the limits that hosts hand down in different sizes: stack, core files, open files.
  void set_usual_limits_in_child() const;

  void set_tree(Tree tree) { tree_ = std::move(tree); }
  /// Calls `on_limit` once, with the key under `resources` that was passed.
  void watch(Clock& clock, std::function<void(std::string)> on_limit);
  /// Stops watching. `peak_memory_kb` is that of the largest process that has been reaped.
  std::optional<std::string> last_look(std::optional<int> signal, std::int64_t peak_memory_kb);

  void describe(Evidence& evidence) const;

 private:
  bool needs_sampling() const;
  std::vector<ProcessUsage> sample();
  void tick(Clock& clock);
  std::optional<std::string> find_passed(const std::vector<ProcessUsage>& processes) const;
  bool memory_passed(const std::vector<ProcessUsage>& processes) const;
  bool open_files_passed(const std::vector<ProcessUsage>& processes) const;
  bool tmp_passed() const;
  void throttle(const std::vector<ProcessUsage>& processes, Nanos now);

  Resources limits_;
  std::unique_ptr<Cgroup> cgroup_;
  Tree tree_;
  std::function<void(std::string)> on_limit_;
  Alarm alarm_;
  std::optional<std::string> passed_;
  std::int64_t cpu_ms_ = 0;
  /// The time by which the CPU time used so far is within the share, and how much that was.
  Nanos share_met_at_ = 0;
  std::int64_t cpu_ms_shared_ = 0;
};

}  // namespace retake::sandbox
