#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/os/fd.h"
#include "schemas/common.h"

namespace retake::sandbox {

/// A folder of cgroup v2 in which this user may make groups with the memory, cpu or pids
/// controller, or "": RETAKE_CGROUP, else this process's own, else its parent.
std::string delegated_cgroup();

/// A group of the run's own, removed with this object.
class Cgroup {
 public:
  /// Null where no limit could be set in a new group under `parent`.
  static std::unique_ptr<Cgroup> create(const std::string& parent, const Resources& limits,
                                        std::int64_t most_tasks);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  /// A process joins by writing "0" to this.
  int door() const { return door_.get(); }
  bool limits_memory() const { return limits_memory_; }
  bool limits_cpu_share() const { return limits_cpu_share_; }
  bool ran_out_of_memory() const;

 private:
  explicit Cgroup(std::string folder) : folder_(std::move(folder)) {}
  bool set(const char* name, const std::string& value) const;

  std::string folder_;
  Fd door_;
  bool limits_memory_ = false;
  bool limits_cpu_share_ = false;
};

}  // namespace retake::sandbox
