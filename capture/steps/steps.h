#pragma once

#include <functional>
#include <optional>
#include <string>

#include "capture/observation.h"
#include "capture/plan/run_layout.h"
#include "capture/steps/readiness.h"

namespace retake::capture {

/// Stands in a step's failure for the deadline or limit that interrupted it.
inline constexpr std::string_view kCutShort = "the run was cut short";

/// Takes the steps of a scenario, one verb to a function.
class StepRunner {
 public:
  StepRunner(RunLoop& run_loop, Readiness& readiness, const RunLayout& layout, const OutputLog& log,
             Observation& observation, std::function<fsdiff::Snapshot()> snapshot_files);

  /// Nothing where the step succeeded.
  std::optional<FailureState> perform(const Step& step);
  /// What a picture of the screen must wait for after the last step.
  ReadyCondition need_for_picture() const;
  /// Waits until the target wants more input, and says whether it does. Otherwise it has ended.
  bool await_last_word();

 private:
  Result<> dispatch(const Step& step);
  Result<> type(const Step& step);
  Result<> paste(const Step& step);
  Result<> press(const Step& step);
  Result<> click(const Step& step);
  Result<> scroll(const Step& step);
  Result<> wait_for_text(const Step& step);
  Result<> wait_for_file(const Step& step);
  Result<> wait_for_request(const Step& step);
  Result<> wait_for_exit(const Step& step);
  Result<> pass_time(const Step& step);
  Result<> keep_picture(const Step& step);
  Result<> resize(const Step& step);
  Result<> signal(const Step& step);
  Result<> close_stdin(const Step& step);
  Result<> release(const Step& step);

  /// Fails where the target has ended, unless `may_have_ended`.
  Result<> await(ReadyCondition need, const Step& step, bool may_have_ended = false);
  /// Until `holds` at a moment when the tree is quiet, has ended, or has long been busy.
  Result<> await_condition(const Step& step, const std::function<bool()>& holds);
  Result<> send(std::string_view bytes);
  Result<> send_lines(std::string_view text, const Step& step);
  std::optional<std::int64_t> time_left(const Step& step) const;
  Failure out_of_time(const Step& step) const;
  Failure target_ended() const;

  RunLoop& run_loop_;
  Readiness& readiness_;
  const RunLayout& layout_;
  const OutputLog& log_;
  Observation& observation_;
  std::function<fsdiff::Snapshot()> snapshot_files_;

  enum class After { kInput, kWait, kAdvance };
  After after_ = After::kInput;
  Nanos step_started_ = 0;
  std::string guessed_;
  std::string sought_;
  std::optional<Position> pointer_;
  std::map<std::string, size_t> requests_awaited_;
};

}  // namespace retake::capture
