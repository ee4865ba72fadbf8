#pragma once

#include <memory>
#include <optional>
#include <string>

#include "capture/observation.h"
#include "capture/plan/plan.h"
#include "capture/programs/program_io.h"
#include "capture/programs/step_screens.h"
#include "capture/readiness/decide.h"

namespace retake::capture {

/// One process that a step started, with its terminal or pipes and how it ended.
struct Program {
  using Role = Plan::Command::Role;
  Role role = Role::kTarget;
  std::string name;  ///< kMainProgram, a started program's, or empty.
  SourceLocation place;
  std::string host_path;  ///< Of its executable.

  std::unique_ptr<pty::Pty> own_terminal;
  std::unique_ptr<ProgramIo> io;
  pid_t pid = 0;
  pid_t session = 0;
  Fd handle;  ///< A pidfd, where the kernel has them.
  std::optional<process::ExitStatus> ending;
  /// The shell of the `run` steps waits for a line, and is no part of what is observed meanwhile.
  bool awaits_line = false;

  bool exit_checked = false;  ///< A step's `expect` says how it ends.
  bool signalled = false;     ///< A step has sent it a signal.

  Habits habits;
  std::optional<Position> pointer;
  std::vector<ScreenShot> snapshots;
  StepScreens step_screens;
  /// The entry of Observation::commands that its output goes to.
  std::optional<size_t> command;

  /// It runs beside others, and its processes are told from theirs. Lines run in turn do not.
  bool is_separate() const { return role != Role::kSetup && role != Role::kShellLine; }
  bool is_running() const { return !ending && !awaits_line; }
  Exit exit() const {
    return ending ? Exit{ending->code, ending->signal} : Exit{.reason = ExitReason::kStopped};
  }
  /// "the target", "the program ui".
  std::string label() const;
  void signal(int number) const;
  /// It has died, and its reaper has yet to say how.
  bool is_dying() const;
};

}  // namespace retake::capture
