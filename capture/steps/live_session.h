#pragma once

#include <functional>

#include "capture/live.h"
#include "capture/steps/steps.h"
#include "normalize/normalizer.h"

namespace retake::capture {

/// Offers a running Session to a LiveDriver.
class LiveSession final : public LiveRun {
 public:
  /// `normalizer` gives one that knows the run so far.
  LiveSession(Session& session, Readiness& readiness, StepRunner& step_runner, const OutputLog& log,
              const Surroundings& surroundings, Observation& observation,
              std::function<normalize::Normalizer()> normalizer)
      : session_(session),
        readiness_(readiness),
        step_runner_(step_runner),
        log_(log),
        surroundings_(surroundings),
        observation_(observation),
        normalizer_(std::move(normalizer)) {}

  Loop& loop() override { return session_.parts().loop; }
  bool serve_until(const std::function<bool()>& done) override;
  bool over() const override { return session_.interrupted() || session_.root_ending(); }
  std::optional<Problem> perform(const Step& step) override;
  std::optional<Problem> settle(std::int64_t timeout_ms) override;
  void send(std::string_view bytes) override { session_.io().send(bytes); }
  void resize(TerminalSize size) override { (void)session_.io().resize(size); }
  void add_sensitive(std::string text) override {
    observation_.sensitive.push_back(std::move(text));
  }
  bool reads_password() const override;
  const pty::Emulator* emulator() const override;
  Screen screen() override { return normalizer_().screen(session_.io().screen()); }
  std::map<std::string, std::int64_t> statistics() override;

 private:
  Session& session_;
  Readiness& readiness_;
  StepRunner& step_runner_;
  const OutputLog& log_;
  const Surroundings& surroundings_;
  Observation& observation_;
  std::function<normalize::Normalizer()> normalizer_;
  Nanos started_ = monotonic_now();
};

}  // namespace retake::capture
