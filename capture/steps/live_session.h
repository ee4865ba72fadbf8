#pragma once

#include <functional>

#include "capture/live.h"
#include "capture/steps/steps.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// Offers a running RunLoop to a LiveDriver.
class LiveSession final : public LiveRun {
 public:
  /// `normalizer` gives one that knows the run so far.
  LiveSession(RunLoop& run_loop, Readiness& readiness, StepRunner& step_runner,
              const OutputLog& log, const RunLayout& layout, Observation& observation,
              std::function<normalize::Normalizer()> normalizer)
      : run_loop_(run_loop),
        readiness_(readiness),
        step_runner_(step_runner),
        log_(log),
        layout_(layout),
        observation_(observation),
        normalizer_(std::move(normalizer)) {}

  Loop& loop() override { return run_loop_.parts().loop; }
  bool serve_until(const std::function<bool()>& done) override;
  bool over() const override { return run_loop_.interrupted() || run_loop_.root_ending(); }
  std::optional<Problem> perform(const Step& step) override;
  std::optional<Problem> settle(std::int64_t timeout_ms) override;
  void send(std::string_view bytes) override { run_loop_.io().send(bytes); }
  void resize(TerminalSize size) override { (void)run_loop_.io().resize(size); }
  void add_sensitive(std::string text) override {
    observation_.sensitive.push_back(std::move(text));
  }
  bool reads_password() const override;
  const pty::Emulator* emulator() const override;
  Screen screen() override { return normalizer_().screen(run_loop_.io().screen()); }
  std::map<std::string, std::int64_t> statistics() override;

 private:
  RunLoop& run_loop_;
  Readiness& readiness_;
  StepRunner& step_runner_;
  const OutputLog& log_;
  const RunLayout& layout_;
  Observation& observation_;
  std::function<normalize::Normalizer()> normalizer_;
  Nanos started_ = monotonic_now();
};

}  // namespace retake::capture
