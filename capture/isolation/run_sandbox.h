#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/os/clock.h"
#include "base/os/syscall_rule.h"
#include "capture/plan/plan.h"
#include "capture/plan/safe_reader.h"
#include "fsdiff/run_root.h"
#include "process/reaper.h"
#include "process/trace/machine/stand_ins.h"
#include "schemas/evidence.h"

namespace retake::capture {

/// Applies the policy and the sandbox to one run.
class RunSandbox {
 public:
  /// What the other parts of the run ask of the sandbox.
  struct Needs {
    /// Path to content, shown in place of the host's file. Only the full sandbox can do that.
    std::map<std::string, std::string> replaced_files;
    std::vector<std::string> visible_paths;
    bool traced = false;
    bool tracer_is_required = false;
    std::vector<SyscallRule> tracer_rules;
    /// Has the tracer show the machine where no namespaces do, and returns all its rules anew.
    std::function<std::vector<SyscallRule>(process::trace::StandIns::Plan)> without_namespaces;
    /// As KeeperPlan::in_child_before_exec, and run ahead of the sandbox's own last steps.
    std::function<const char*()> tracer_in_child;
  };

  /// Judges the run by the policies, with no side effect but the audit log's record of the
  /// decision, which `only_checking` leaves out. `scenario` and `options` must outlive the result.
  static Result<std::unique_ptr<RunSandbox>> decide(const Scenario& scenario,
                                                    const RunOptions& options, const Plan& plan,
                                                    bool only_checking);
  ~RunSandbox();

  /// The scenario's, or the policy's maximum where the scenario names none and that is lower.
  std::int64_t timeout_ms() const;
  std::int64_t longest_ms() const;
  /// Judges a command again just before it is spawned, when its file exists and its `{{...}}`
  /// values are filled in. `executable` is as retake reaches it; `arguments` lack argument 0.
  Result<> approve(const std::string& executable, const std::vector<std::string>& arguments);
  /// For a step that came, or was filled in, after the run began.
  Result<> approve(const Plan::Command& command);

  /// Starts the reaper in the tightest sandbox that the mode and the host allow.
  Result<std::unique_ptr<process::Reaper>> start_reaper(Loop& loop, const fsdiff::RunPaths& host,
                                                        const Needs& needs);

  // From here on, the reaper has started.

  /// The run has its own mounts, pids and host name, and sees its root at fsdiff::kSandboxRoot.
  bool has_namespaces() const;
  /// Of its root on the host, the run can change only `work` and `home`.
  bool protects_root() const;
  bool has_own_network() const;
  /// The tracer's filter was left out, since with it no setuid program would get its privileges.
  bool lacks_tracer_filter() const;
  /// For an audit, where retake reaches the throw-away view of the working directory; else "".
  std::string working_directory_view() const;
  /// What retake may read for a run that sees these folders. It lasts as long as the reaper.
  SafeReader reach(const std::string& run_root, const std::string& working_directory) const;
  /// Paths that the run cannot read, as it would name them.
  std::vector<std::string> hidden_paths() const;
  /// What the run was given of the host's files, to read or to write; and to write.
  std::vector<std::string> given_paths() const;
  std::vector<std::string> writable_paths() const;
  /// Those given to `allow_port`.
  const std::set<int>& allowed_ports() const;
  /// Lets the run connect to a TCP port of retake's, where the fallback limits ports. It is called
  /// before the first spawn.
  void allow_port(int port);
  /// Answers the connections that wait for the fallback's verdict, and says whether there were any.
  /// The loop does this too, but a tree that waits for one is not quiet.
  bool poll();
  /// For a tracer that stops `connect` and `sendto`, which takes them from the fallback's own gate:
  /// the errno with which to fail a call to this `sockaddr`, or 0.
  int judge_connection(pid_t thread, std::string_view address) const;
  /// What this host cannot enforce, and how to get it.
  std::vector<std::string> notices() const;

  /// Watches the tree's resources from now on, where it has limits. `on_limit` gets the key under
  /// `resources` that was passed.
  void watch_resources(Clock& real_clock, std::function<void(std::string)> on_limit);
  /// A last look when the target has ended, before the tree is killed: the limit passed, if any.
  /// `signal` is what ended the root.
  std::optional<std::string> limit_passed(std::optional<int> signal);

  /// Puts back a baseline that the run changed in a writable folder, once the tree is gone.
  std::optional<Problem> undo_tampering();

  /// For the audit log: "start", "kill", "cleanup" and "residual_unknown". No detail holds a
  /// secret.
  void log(std::string_view event, const std::map<std::string, std::string>& details);
  /// Fills in `enforcement` but for clock and randomness, and adds limitations and manifest
  /// entries.
  void describe(Evidence& evidence) const;

 private:
  struct State;
  explicit RunSandbox(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace retake::capture
