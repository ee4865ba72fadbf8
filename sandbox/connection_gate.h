#pragma once

#include <sys/types.h>

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/fd.h"
#include "base/os/syscall_rule.h"

namespace retake::sandbox {

/// The pids of the run's processes, parents first. It stops once it has more than `most`, since a
/// tree can grow faster than it is walked.
using TreeLister = std::function<std::vector<pid_t>(size_t most)>;
inline constexpr size_t kMostListed = 32768;

/// The fallback's stand-in for a network namespace. Each `connect` waits for a verdict, and fails
/// as it would in the full sandbox unless it leads to the run itself or to retake.
///
/// Landlock cannot do this: it knows ports and no addresses, and a server of the run's may take any
/// port. But a target can change the address once it has been judged, so this stops mistakes only.
class ConnectionGate {
 public:
  struct Rules {
    bool loopback_only = true;
    /// Where the host's Unix sockets may be reached.
    std::set<std::string> socket_folders;
    TreeLister tree;
  };

  explicit ConnectionGate(Rules rules) : rules_(std::move(rules)) {}

  /// Stops the calls of the reaper's descendants, but for those that the tracer stops, and sends
  /// the descriptor on which they are reported through the socket `channel`.
  static bool install_in_reaper(int channel, const std::vector<SyscallRule>& tracer_rules);
  /// Takes that descriptor, and says whether there was one.
  bool receive_listener(int channel);
  int listener() const { return listener_.get(); }

  void allow_port(int port) { own_ports_.insert(port); }
  /// Answers the calls that are waiting, and says whether there were any.
  bool serve();
  bool has_hung_up() const;
  /// The errno for a call of `thread` with this `sockaddr`, or 0.
  int judge(pid_t thread, std::string_view address);

 private:
  int judge_port(int port);
  int judge_unix(pid_t thread, std::string_view name) const;
  bool tree_holds_any(const std::set<std::string>& inodes) const;

  Rules rules_;
  Fd listener_;
  std::set<int> own_ports_;
};

}  // namespace retake::sandbox
