#pragma once

#include <map>
#include <optional>

#include "capture/programs/shell.h"
#include "capture/run_host.h"

namespace retake::capture {

/// What the steps of one run share.
struct RunState {
  explicit RunState(RunHost& its_host);

  RunHost& host;
  RunLoop& run_loop;
  Observation observation;
  OutputLog log;
  OutputLog setup_log;
  process::Sampler sampler;
  Shell shell;

  std::optional<Nanos> capture_began;
  Nanos cpu_of_setup = 0;
  /// What the last step did, which says how much a look at the screen must wait for.
  enum class After { kInput, kWait, kAdvance };
  After after = After::kInput;
  Nanos last_event_at = 0;
  std::map<std::string, size_t> requests_awaited;
  /// The last step that did more than wait and look, and how many times in a row it was taken.
  std::string action = "start";
  int action_times = 1;
  Program* shown = nullptr;  ///< The program of the last step.

  /// Starts a program whose output and files are captured.
  Result<Program*> start_observed(const Plan::Command& command, Program program,
                                  ProgramIo::Setup io);
  /// A step has given the programs something to react to.
  void note_input(Horizon::Cause cause = Horizon::Cause::kInput);
  /// For input that more of the same step follows.
  Horizon::Cause between_keys() const;
  void note_wait(After kind = After::kWait);
  void note_action(std::string step);
  /// Such as "press: Down (3)".
  std::string last_action() const;
  ReadyCondition need_for_screen() const;
  /// kQuiet, unless a virtual clock is to stay where `advance` left it.
  ReadyCondition need_for_quiet() const;
  /// Cuts the run short where it has passed one of `resources`. `signal` ended a program.
  void check_limits(std::optional<int> signal);
};

}  // namespace retake::capture
