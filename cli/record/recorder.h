#pragma once

#include <deque>
#include <optional>

#include "base/os/clock.h"
#include "capture/live.h"
#include "cli/record/input_decoder.h"
#include "cli/record/password_detector.h"
#include "cli/record/raw_console.h"
#include "cli/record/recorded_steps.h"

namespace retake::cli {

/// Takes a person's input as steps, sends each as a replay will, and keeps them in a Script.
class InputRecorder final : public capture::LiveDriver {
 public:
  InputRecorder(RawConsole& console, RecordedSteps& script) : console_(console), script_(script) {}

  void drive(capture::LiveRun& run) override;
  void on_output(std::string_view bytes) override;
  /// All that the person has entered, and a way to have it come before their input in another run.
  std::deque<Step> input() const;
  void start_with(std::deque<Step> input) { queue_ = std::move(input); }
  std::int64_t output_bytes() const { return output_bytes_; }
  /// The silences that the person's input ended, which a replay will not have.
  Nanos idle_time() const { return idle_time_; }

 private:
  void read_input();
  bool await_target(const Step& next);
  void take(Step step);
  void note_interrupt();
  bool send(Step& step, bool settled);
  void end_entry();
  void stop_target();
  void end_input();

  RawConsole& console_;
  RecordedSteps& script_;
  capture::LiveRun* run_ = nullptr;
  InputDecoder decoder_;
  std::deque<Step> queue_;
  std::deque<Step> taken_;
  std::optional<PasswordDetector> entry_;
  FdWatch input_watch_;
  bool input_ended_ = false;
  bool target_busy_ = false;
  /// Where the steps start that the target has not been seen to read.
  std::optional<size_t> unread_from_;
  int snapshots_ = 0;
  std::int64_t output_bytes_ = 0;
  Nanos last_activity_ = monotonic_now();
  Nanos idle_time_ = 0;
};

}  // namespace retake::cli
