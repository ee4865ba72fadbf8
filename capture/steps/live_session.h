#pragma once

#include <functional>

#include "capture/live.h"
#include "capture/steps/step_runner.h"

namespace retake::capture {

/// Offers a run to a LiveDriver. The screen is that of the last step's program.
class LiveSession final : public LiveRun {
 public:
  LiveSession(RunState& run, StepRunner& step_runner) : run_(run), step_runner_(step_runner) {}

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
  Nanos started_ = monotonic_now();
};

}  // namespace retake::capture
