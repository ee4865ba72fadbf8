#pragma once

#include <map>
#include <optional>

#include "capture/steps/step_runner.h"

namespace retake::capture {

/// Takes the steps of a plan on a built RunHost, ends the run, and gives its Observation.
class Executor {
 public:
  explicit Executor(RunHost& host);
  ~Executor();

  /// A Problem where nothing that is captured ever started. It is not normalized.
  std::optional<Problem> run();
  /// Whether every process was seen to end.
  bool tree_ended() const { return tree_ended_; }
  Observation& observation() { return run_.observation; }
  OutputLog& log() { return run_.log; }
  const process::Sampler& sampler() const { return run_.sampler; }
  Nanos wall_time() const { return wall_time_; }

 private:
  bool take_steps();
  bool await_programs();
  std::optional<Problem> find_failed_start();
  void conclude(bool finished);
  void end_everything(bool started);
  void show_output(const std::string& program, Frame::Stream stream, std::string_view bytes);

  RunState run_;
  StepRunner step_runner_{run_};
  std::map<std::pair<std::string, Frame::Stream>, normalize::SecretStream> followed_;
  bool tree_ended_ = false;
  Nanos wall_time_ = 0;
};

}  // namespace retake::capture
