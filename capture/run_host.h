#pragma once

#include <memory>
#include <optional>

#include "base/os/signals.h"
#include "capture/file_observer.h"
#include "capture/isolation/run_sandbox.h"
#include "capture/network/network.h"
#include "capture/observation.h"
#include "capture/programs/run_loop.h"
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
  void hash_executable();
  fsdiff::Snapshot snapshot_files();
  /// The declared roots that no snapshot has found.
  std::vector<std::string> missing_roots() const { return files_->missing_roots(); }
  /// Knows the run so far; once the tree has ended, that is all of it.
  normalize::Normalizer normalizer() const;

  const Scenario& scenario;
  const RunOptions& options;
  const Plan plan;
  Observation observation;
  int cancelled_by = 0;
  std::string executable_sha256;  ///< Of the target as it was started, with evidence.

  std::unique_ptr<Loop> loop;
  std::unique_ptr<RealClock> real_clock;
  std::unique_ptr<SignalWatch> cancellation;
  std::unique_ptr<fsdiff::RunRoot> workspace;
  std::unique_ptr<RunSandbox> run_sandbox;
  std::unique_ptr<process::Reaper> reaper;
  std::unique_ptr<Tracing> tracing;
  RunLayout layout;
  std::unique_ptr<Network> network;
  std::unique_ptr<Services> services;
  std::optional<pty::Pty> terminal;
  std::unique_ptr<RunLoop> run_loop;

 private:
  Result<> start_reaper();
  Result<> fill_layout();
  Result<> open_run_loop();
  normalize::RunValues context() const;
  void add_placeholders(normalize::RunValues& context) const;

  std::string run_id_;
  std::vector<std::string> terminal_paths_;
  std::optional<FileObserver> files_;
  std::optional<normalize::Normalizer> early_normalizer_;
};

}  // namespace retake::capture
