#pragma once

#include <optional>
#include <string>

#include "capture/live.h"
#include "capture/run_options.h"
#include "cli/pause/screen_mirror.h"
#include "cli/record/recorded_steps.h"

namespace retake::cli {

/// `retake test --pause`: where a step fails, gives the run to the person at the terminal, and
/// prints what they did as steps.
class Pause final : public capture::LiveDriver {
 public:
  void on_failure(const Problem& failure, const std::string& program) override;
  void drive(capture::LiveRun& run) override;
  void on_output(std::string_view bytes) override;
  void on_turn() override;

  /// The run has a person's input in it, so there is no sense in comparing it.
  bool happened() const { return failure_.has_value(); }

 private:
  RecordedSteps take_keys(capture::LiveRun& run);
  RecordedSteps take_shell_lines(capture::LiveRun& run);
  void print_steps(const RecordedSteps& typed) const;

  std::optional<Problem> failure_;
  std::string program_;
  std::optional<ScreenMirror> mirror_;
  std::string output_;  ///< Of a shell line, up to a line's end that has not come.
};

/// Refuses a terminal or a policy under which a run cannot be paused.
Result<> check_can_pause(const capture::RunOptions& options);

}  // namespace retake::cli
