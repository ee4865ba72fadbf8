#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fsdiff/snapshot.h"
#include "pty/recording.h"
#include "schemas/capture.h"
#include "schemas/scenario.h"

// What a run saw, as it saw it. Nothing here may be written or shown until it is normalized.

namespace retake::capture {

/// A screen as it was, and the part of it that is to be kept.
struct ScreenShot {
  RawScreen raw;
  std::vector<Rectangle> mask;
  std::optional<Rectangle> region;
};

/// What one root process drew or wrote.
struct ObservedOutput {
  bool on_terminal = false;
  Line transcript;                     ///< Its lines joined.
  std::vector<StyleSpan> from_stderr;  ///< In `transcript`.
  bool has_stderr_on_alternate_screen = false;
  std::vector<ScreenShot> screens;
  std::vector<std::string> state;
  std::vector<ScreenShot> step_screens;
  std::vector<Line> erased;
  std::vector<pty::WrittenText> written;
  std::vector<std::string> requests;
  std::string drawn;  ///< Only where `expect` will search it.
  std::string out;
  std::string err;
  std::string_view cut_by;  ///< The limit that was passed, if any.

  bool is_cut() const { return !cut_by.empty(); }
};

struct ObservedProgram {
  std::string name;
  SourceLocation place;
  bool exit_checked = false;  ///< An `expect` says how it ends, or a step told it to end.
  Exit exit;
  ObservedOutput output;
};

/// A line of `shell`, or a `run` step.
struct ObservedCommand {
  std::string command;  ///< As the scenario has it.
  SourceLocation place;
  bool exit_checked = false;  ///< An `expect` says how it ends.
  Exit exit{.reason = ExitReason::kStopped};
  ObservedOutput output;
  fsdiff::Snapshot files_before;
  std::optional<fsdiff::Snapshot> files_after;  ///< Nothing where they are those of the run's end.
};

struct ObservedCheckpoint {
  std::string name;
  fsdiff::Snapshot files;
};

/// Where the run stood when a step failed or a deadline passed.
struct FailureState {
  Status status = Status::kFailed;
  std::string summary;
  SourceLocation place;
  std::string sought;  ///< The text that the step looked for, if any.
  std::string detail;
  std::string program;  ///< Whose screen it is, where the run has several programs.
  std::optional<RawScreen> screen;
  std::vector<std::string> waiting;
};

struct Observation {
  Exit exit;
  std::optional<ObservedOutput> target;  ///< Of `command` or `script`.
  bool target_exit_checked = false;
  std::vector<ObservedProgram> programs;
  std::vector<ObservedCommand> commands;
  std::vector<StepChoice> choices;
  std::vector<ObservedCheckpoint> checkpoints;
  fsdiff::Snapshot files_before;
  fsdiff::Snapshot files_after;
  std::vector<std::vector<std::string>> leftovers;
  std::vector<StepRecord> steps;
  std::optional<FailureState> failure_state;
  std::vector<std::string> notes;
  std::string executable_sha256;  ///< Of the first program as it was started, with evidence.

  /// Of the target, the started programs and the lines.
  std::vector<const ObservedOutput*> outputs() const {
    std::vector<const ObservedOutput*> all;
    if (target) all.push_back(&*target);
    for (const ObservedProgram& program : programs) all.push_back(&program.output);
    for (const ObservedCommand& command : commands) all.push_back(&command.output);
    return all;
  }
};

}  // namespace retake::capture
