#pragma once

#include <memory>
#include <optional>

#include "base/os/signals.h"
#include "capture/file_observer.h"
#include "capture/isolation/run_sandbox.h"
#include "capture/network/network.h"
#include "capture/programs/run_loop.h"
#include "capture/redactions.h"
#include "capture/services/services.h"
#include "capture/tracing/tracing.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// Everything that a run's processes need around them, from the root folder to the sandbox. The
/// members are in the order that lets each outlive its users.
class RunHost {
 public:
  RunHost(const Scenario& scenario, const RunOptions& options, Plan plan);
  ~RunHost();

  /// Asks the policy, and then sets everything up. Nothing is started yet.
  Result<> build();

  /// Starts the command, on the target's terminal where `io` names it.
  Result<Program*> start(const Plan::Command& command, Program program, ProgramIo::Setup io,
                         OutputLog& log);
  Result<pty::Pty> open_terminal(TerminalSize size);
  /// Afterwards there is no `root`.
  Result<> remove_root();
  fsdiff::Snapshot snapshot_files();
  /// The declared roots that no snapshot has found.
  std::vector<std::string> missing_roots() const { return files_->missing_roots(); }
  /// Knows the run so far; once the tree has ended, that is all of it.
  normalize::Normalizer normalizer() const;

  /// SIGINT, SIGTERM or SIGHUP where one of them came, else 0.
  int cancelled_by() const { return cancelled_by_; }
  Redactions& redactions() { return redactions_; }

  // These exist once it is built.
  fsdiff::RunRoot& root() const { return *root_; }
  RunSandbox& sandbox() const { return *sandbox_; }
  process::Reaper& reaper() const { return *reaper_; }
  Network& network() const { return *network_; }
  Services& services() const { return *services_; }
  RunLoop& run_loop() const { return *run_loop_; }
  /// Null where the run has no tracer: it needs none, or the host forbids one.
  Tracing* tracing() const { return tracing_.get(); }
  /// Why the run has no tracer though it should; else "".
  const std::string& why_untraced() const { return why_untraced_; }
  /// The target's. Null with pipes.
  pty::Pty* terminal() { return terminal_ ? &*terminal_ : nullptr; }

  const Scenario& scenario;
  const RunOptions& options;
  const Plan plan;
  RunLayout layout;

 private:
  Result<> start_reaper();
  Result<> fill_layout();
  Result<> open_run_loop();
  normalize::RunValues context() const;

  Redactions redactions_;
  int cancelled_by_ = 0;
  std::string why_untraced_;
  std::unique_ptr<Loop> loop_;
  std::unique_ptr<RealClock> real_clock_;
  std::unique_ptr<SignalWatch> cancellation_;
  std::unique_ptr<fsdiff::RunRoot> root_;
  std::unique_ptr<RunSandbox> sandbox_;
  std::unique_ptr<process::Reaper> reaper_;
  std::unique_ptr<Tracing> tracing_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Services> services_;
  std::optional<pty::Pty> terminal_;
  std::unique_ptr<RunLoop> run_loop_;
  std::optional<FileObserver> files_;
  std::optional<normalize::Normalizer> early_normalizer_;
};

}  // namespace retake::capture
