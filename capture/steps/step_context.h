#pragma once

#include <functional>
#include <optional>
#include <string>

#include "capture/readiness/waits.h"
#include "capture/steps/run_state.h"

namespace retake::capture {

/// One step while it is taken: what a verb acts on, and the waits and writes that verbs share.
class StepContext {
 public:
  StepContext(RunState& its_run, const Plan::PlannedStep& planned);

  RunState& run;
  const Step& step;
  const std::optional<Plan::Command>& command;
  /// The one that the step is for. It is null only for a verb that needs none.
  Program* program;
  /// For a failure: the text that was looked for, and lines to show in place of the screen.
  std::string sought;
  std::string detail;
  std::string guessed;
  int times_taken = 0;
  /// Of this time: the keys or lines that were sent whole, and whether a line is half typed.
  int pieces_sent = 0;
  bool inside_piece = false;

  std::optional<std::int64_t> frames_before;  ///< Set by `begin_acting`.

  /// The output so far completes the screen of the step before, and the rest is this one's.
  void begin_acting();
  ProgramIo& io() const { return *program->io; }
  std::string expand(std::string_view text) const { return run.host.layout.variables.expand(text); }
  /// The bytes of the step's `stdin`, if it has that key.
  Result<std::optional<std::string>> read_input() const;

  /// Fails where the program has ended.
  Result<> await(ReadyCondition need);
  /// Until its screen can be looked at, which it can once it has ended.
  Result<> await_screen();
  /// For a step that is for no one program. A target that runs alone must not have ended, unless
  /// `may_have_ended`.
  Result<> await_run(ReadyCondition need, bool may_have_ended = false);
  /// Until each running program has come to rest.
  Result<> await_idle_programs();
  /// Until `holds` at a moment when the run is quiet or has long been busy. With `of_program`, or
  /// where the program runs alone, its end is the last such moment.
  Result<> await_condition(const std::function<bool()>& holds, bool of_program);
  /// For an event. False where the run ends before its time.
  bool await_time();

  Result<> send(std::string_view bytes, Horizon::Cause cause = Horizon::Cause::kInput);
  /// Each line waits for a reader.
  Result<> send_lines(std::string_view text);
  /// The cell, or where the screen shows the text.
  Result<Position> locate(const verb::Spot& spot);

  Nanos elapsed() const { return monotonic_now() - started_; }
  std::optional<std::int64_t> time_left() const;
  /// Names the deadline or the limit that has passed.
  Failure out_of_time() const;

 private:
  Result<> accept(const WaitResult& result, Program* awaited, bool may_have_ended);
  Result<> watch_for(const std::function<bool()>& holds, bool of_program);
  Failure program_ended() const;
  void keep_screen(Program& ready);

  Nanos started_ = monotonic_now();
};

}  // namespace retake::capture
