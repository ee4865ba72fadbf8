#pragma once

#include <optional>

#include "capture/run_host.h"
#include "capture/steps/readiness.h"

namespace retake::capture {

/// Runs `setup`, the services and the target on a built Stage, and fills in its Observation.
class Executor {
 public:
  explicit Executor(RunHost& host);
  ~Executor();

  /// A Problem where the target never started. It is not normalized.
  std::optional<Problem> run();
  /// Whether every process was seen to end.
  bool tree_ended() const { return tree_ended_; }
  OutputLog& log() { return log_; }
  const process::Sampler& sampler() const { return sampler_; }
  Nanos wall_time() const { return wall_time_; }

 private:
  std::optional<Problem> prepare();
  std::optional<Problem> run_setup_line(const Plan::Command& command, const ShellLine& line);
  std::optional<Problem> run_targets();
  std::optional<Problem> run_target(const Plan::Command& command, const ShellLine* line);
  bool interact(Readiness& readiness);
  Exit conclude(Readiness& readiness, bool stopped);
  void observe_output(ObservedCommand& command, ProgramIo& io, bool stopped);
  void note_leftovers();
  void show_output(Frame::Stream stream, std::string_view bytes);
  void end_everything();

  RunHost& host_;
  RunLoop& run_loop_;
  Observation& observation_;
  OutputLog log_;
  OutputLog setup_log_;
  process::Sampler sampler_;
  std::vector<ProgramIo*> streams_;  ///< One for each of the observation's commands.
  std::vector<normalize::SecretStream> followed_;
  bool tree_ended_ = false;
  Nanos wall_time_ = 0;
};

}  // namespace retake::capture
