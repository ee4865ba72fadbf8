#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.h"
#include "base/os/loop.h"

namespace retake::process {

struct KeeperMessage;
struct KeeperPacket;

/// How the keeper is made. The keeper is a fork, so it gets these functions, and what they
/// refer to, as they are at Keeper::start.
struct KeeperPlan {
  /// CLONE_NEW* flags. With CLONE_NEWPID the keeper is pid 1.
  std::uint64_t namespaces = 0;
  /// Runs in the keeper before it serves; its text becomes Keeper::set_up_report. Of retake's
  /// descriptors the keeper has only `kept_descriptors`.
  std::function<Result<std::string>()> in_keeper;
  std::vector<int> kept_descriptors;
  /// Runs in each child as the last thing before exec, with its session, streams and folder in
  /// place. It may share the keeper's memory, so it makes system calls and nothing else. It returns
  /// null, or with errno set what it could not do ("load the seccomp filter").
  std::function<const char*()> in_child_before_exec;
  bool needs_terminal = false;
  /// Each child waits, ahead of `in_child_before_exec`, until Keeper::on_fork has returned.
  bool hold_children = false;
  /// Removed by the keeper where retake dies without ending it.
  std::string folder_to_remove;
};

struct SpawnPlan {
  std::string executable;              ///< A path as the child sees it; no search is made.
  std::vector<std::string> arguments;  ///< With argument 0.
  std::vector<std::string> environment;
  std::string folder;
  int input = -1;
  int output = -1;
  int error = -1;
  bool output_is_controlling_terminal = false;
};

/// How a spawned process ended.
struct Ending {
  std::optional<int> code;
  std::optional<int> signal;
  std::optional<Error> not_started;  ///< It never got as far as running the program.
};

/// The small process that is the parent of all that a run starts, and the reaper of their orphans:
/// pid 1 in the full sandbox, and a subreaper otherwise. It ends them all when retake lets go of it
/// or dies, by SIGKILL too.
class Keeper {
 public:
  struct Child {
    pid_t pid = 0;        ///< As retake sees it.
    pid_t inner_pid = 0;  ///< As it sees itself.
  };
  /// What the kernel counted for the processes that were reaped.
  struct Usage {
    std::int64_t cpu_us = 0;
    std::int64_t peak_memory_kb = 0;
  };

  /// Asks for the keeper, and waits until it is set up. Nothing is left of one that fails.
  static Result<std::unique_ptr<Keeper>> start(Loop& loop, const KeeperPlan& plan);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper();

  pid_t pid() const { return pid_; }
  const std::string& set_up_report() const { return set_up_report_; }

  /// A non-blocking socket of the run's network, which retake may bind to any port there.
  Result<Fd> open_socket(int domain, int type);
  /// The master of a new terminal among the run's own.
  Result<Fd> open_terminal();
  /// Starts a process in a group of its own. `on_end` is called from the loop or from `poll`.
  Result<Child> spawn(const SpawnPlan& plan, std::function<void(const Ending&)> on_end);
  /// Asked first by `spawn`, which an error stops.
  std::function<Result<>(const SpawnPlan&)> approve;
  /// Called within `spawn` with the new pid; see KeeperPlan::hold_children. An error ends the
  /// child.
  std::function<Result<>(pid_t)> on_fork;

  /// Delivers the endings that have arrived, and says whether there were any.
  bool poll();
  /// Whether the keeper is known to have no child: the whole tree has ended and been reaped.
  bool childless() const { return childless_; }
  /// The keeper has died, so nothing more can be said of the tree.
  bool lost() const { return lost_; }
  /// The pid that the run's pid namespace gave out last, when the keeper last reported.
  pid_t last_inner_pid() const { return last_inner_pid_; }
  Usage usage() const { return usage_; }

  /// Has the keeper kill every descendant. Run the loop until `childless`.
  void kill_all();
  /// Lets the keeper go, so that its namespaces are torn down while retake does other work.
  void dismiss();

 private:
  Keeper(pid_t pid, Fd channel);
  Result<KeeperPacket> ask(const KeeperMessage& request, std::string_view text,
                           const std::vector<int>& descriptors);
  Result<KeeperPacket> await_reply();
  Result<Fd> ask_for_descriptor(const KeeperMessage& request, const std::string& name);
  void take_news(const KeeperPacket& packet);

  struct Spawned {
    std::string executable;
    std::function<void(const Ending&)> on_end;
    Ending ending;
  };

  pid_t pid_;
  Fd process_;  ///< A pidfd, where the kernel has them.
  Fd channel_;
  /// They come with the keeper's first message, which spares most runs all asking.
  Fd first_tcp_socket_;
  Fd first_terminal_;
  Watch watch_;
  std::string set_up_report_;
  std::map<pid_t, Spawned> running_;  ///< By inner pid.
  std::vector<Spawned> ended_;
  int spawns_ = 0;
  bool hold_children_ = false;
  bool childless_ = true;
  bool lost_ = false;
  pid_t last_inner_pid_ = 0;
  Usage usage_;
};

}  // namespace retake::process
