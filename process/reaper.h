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

struct ReaperMessage;
struct ReaperPacket;

/// How the reaper is made. The reaper is a fork, so it gets these functions, and what they
/// refer to, as they are at Reaper::start.
struct ReaperPlan {
  /// CLONE_NEW* flags. With CLONE_NEWPID the reaper is pid 1.
  std::uint64_t namespaces = 0;
  /// Descriptors of namespaces that the reaper is made in, and that retake stays out of.
  std::vector<int> joined_namespaces;
  /// Runs in the reaper before it serves; its text becomes Reaper::set_up_report. Of retake's
  /// descriptors the reaper has only `kept_descriptors`.
  std::function<Result<std::string>()> in_reaper;
  std::vector<int> kept_descriptors;
  /// Runs in each child as the last thing before exec, with its session, streams and folder in
  /// place. It may share the reaper's memory, so it makes system calls and nothing else. It returns
  /// null, or with errno set what it could not do ("load the seccomp filter").
  std::function<const char*()> in_child_before_exec;
  bool needs_terminal = false;
  /// Each child waits, ahead of `in_child_before_exec`, until Reaper::on_fork has returned.
  bool hold_children = false;
  /// The tracer may keep a child from its exec, so the reaper cannot lend it its memory meanwhile.
  bool may_stop_children = false;
  /// Removed by the reaper where retake dies without ending it.
  std::string folder_to_remove;
};

/// The highest that every shell can name.
inline constexpr int kExtraDescriptor = 9;

struct SpawnPlan {
  std::string executable;              ///< A path as the child sees it; no search is made.
  std::vector<std::string> arguments;  ///< With argument 0.
  std::vector<std::string> environment;
  std::string folder;
  int input = -1;
  int output = -1;
  int error = -1;
  /// The reaper leads the session of the first such terminal, and a process of its own each other.
  bool output_is_controlling_terminal = false;
  /// Even the first has such a process for its parent. Some programs exit when that is pid 1.
  bool needs_own_leader = false;
  int extra = -1;  ///< Where given, the child has it as kExtraDescriptor.
};

/// How a spawned process ended.
struct ExitStatus {
  std::optional<int> code;
  std::optional<int> signal;
  std::optional<Error> not_started;  ///< It never got as far as running the program.
};

/// The small process that is the parent of all that a run starts, and the reaper of their orphans:
/// pid 1 in the full sandbox, and a subreaper otherwise. It ends them all when retake lets go of it
/// or dies, by SIGKILL too.
class Reaper {
 public:
  struct Child {
    pid_t pid = 0;        ///< As retake sees it.
    pid_t inner_pid = 0;  ///< As it sees itself.
    pid_t session = 0;    ///< As retake sees it.
  };
  /// What the kernel counted for the processes that were reaped.
  struct Usage {
    std::int64_t cpu_us = 0;
    std::int64_t peak_memory_kb = 0;
  };

  /// Asks for the reaper, and waits until it is set up. Nothing is left of one that fails.
  static Result<std::unique_ptr<Reaper>> start(Loop& loop, const ReaperPlan& plan);
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  ~Reaper();

  pid_t pid() const { return pid_; }
  const std::string& set_up_report() const { return set_up_report_; }

  /// A non-blocking socket of the run's network, which retake may bind to any port there.
  Result<Fd> open_socket(int domain, int type);
  /// The master of a new terminal among the run's own.
  Result<Fd> open_terminal();
  /// Starts a process in a group of its own. `on_end` is called from the loop or from `poll`.
  Result<Child> spawn(const SpawnPlan& plan, std::function<void(const ExitStatus&)> on_end);
  /// Asked first by `spawn`, which an error stops.
  std::function<Result<>(const SpawnPlan&)> approve;
  /// Called within `spawn` with the new pid; see ReaperPlan::hold_children. An error ends the
  /// child.
  std::function<Result<>(pid_t)> on_fork;

  /// Delivers the endings that have arrived, and says whether there were any.
  bool poll();
  /// Whether the reaper is known to have no child: the whole tree has ended and been reaped.
  bool childless() const { return childless_; }
  /// The reaper has died, so nothing more can be said of the tree.
  bool lost() const { return lost_; }
  /// The pid that the run's pid namespace gave out last, when the reaper last reported.
  pid_t last_inner_pid() const { return last_inner_pid_; }
  Usage usage() const { return usage_; }

  /// Has the reaper kill every descendant. Run the loop until `childless`.
  void kill_all();
  /// Lets the reaper go, so that its namespaces are torn down while retake does other work.
  void dismiss();

 private:
  Reaper(pid_t pid, Fd channel);
  Result<ReaperPacket> ask(const ReaperMessage& request, std::string_view text,
                           const std::vector<int>& descriptors);
  Result<ReaperPacket> await_reply();
  Result<Fd> ask_for_descriptor(const ReaperMessage& request, const std::string& name);
  void take_news(const ReaperPacket& packet);

  struct Spawned {
    std::string executable;
    std::function<void(const ExitStatus&)> on_end;
    ExitStatus ending;
  };

  pid_t pid_;
  Fd process_;  ///< A pidfd, where the kernel has them.
  Fd channel_;
  /// They come with the reaper's first message, which spares most runs all asking.
  Fd first_tcp_socket_;
  Fd first_terminal_;
  FdWatch watch_;
  std::string set_up_report_;
  std::map<pid_t, Spawned> running_;  ///< By inner pid.
  std::vector<Spawned> ended_;
  int spawns_ = 0;
  pid_t terminal_leader_ = 0;  ///< Of the child that is being spawned.
  bool hold_children_ = false;
  bool childless_ = true;
  bool lost_ = false;
  pid_t last_inner_pid_ = 0;
  Usage usage_;
};

}  // namespace retake::process
