#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"

namespace retake::sandbox {

/// A run's network namespace and the user namespace that owns it, held open for a later run.
/// Without capabilities a run cannot configure either. What it can leave is sockets and traffic,
/// and the kernel counts both.
class KeptNetwork {
 public:
  /// For a reaper that has started nothing yet. `user_id` is the one that it has mapped.
  static std::optional<KeptNetwork> of_reaper(pid_t reaper, std::optional<uid_t> user_id);

  /// Whether a run with this user would find it as new.
  bool is_as_new_for(std::optional<uid_t> user_id) const;
  /// For setns, in this order.
  std::vector<int> namespaces() const { return {user_.get(), network_.get()}; }

 private:
  std::optional<std::string> read_counters() const;

  std::optional<uid_t> user_id_;
  Fd user_;
  Fd network_;
  Fd sockets_;
  std::vector<Fd> counters_;
  std::string counters_when_new_;
};

}  // namespace retake::sandbox
