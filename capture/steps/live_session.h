#pragma once

#include <functional>

#include "capture/live.h"
#include "capture/steps/step_runner.h"

namespace retake::capture {

/// Offers a run to a LiveDriver. The screen is that of the last step's program.
class LiveSession final : public LiveRun {
 public:
  /// With a `program`, or kShellName, all steps go to that one, and the session ends with it.
  LiveSession(RunState& run, StepRunner& step_runner, LiveDriver& driver, std::string program = "")
      : run_(run), step_runner_(step_runner), driver_(driver), program_(std::move(program)) {}

  Loop& loop() override { return run_.run_loop.parts().loop; }
  bool serve_until(const std::function<bool()>& done) override;
  bool over() const override;
  std::optional<Problem> perform(const Step& step) override;
  std::optional<Problem> settle(std::int64_t timeout_ms) override;
  void add_sensitive(std::string text) override { run_.host.redactions().add_sensitive(text); }
  bool reads_password() const override;
  const pty::Emulator* emulator() const override;
  Screen screen() override;
  std::map<std::string, std::int64_t> statistics() override;

 private:
  RunState& run_;
  StepRunner& step_runner_;
  LiveDriver& driver_;
  std::string program_;
  Nanos started_ = monotonic_now();
};

/// Gives the run to RunOptions::after_failure, if there is one and something is left to drive.
void hand_over_failed_run(RunState& run, StepRunner& step_runner, const Step& failed);

}  // namespace retake::capture
