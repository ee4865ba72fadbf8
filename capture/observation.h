#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fsdiff/snapshot.h"
#include "schemas/capture.h"
#include "schemas/scenario.h"

// What a run saw, as it saw it. Nothing here may be written or shown until it is normalized.

namespace retake::capture {

/// What one root process drew or wrote.
struct ObservedOutput {
  bool on_terminal = false;
  std::vector<Line> transcript;
  std::vector<RawScreen> screens;
  std::vector<std::string> state;
  std::string out;
  std::string err;
  bool cut = false;
};

struct ObservedCommand {
  std::string command;  ///< As the scenario has it; empty where the target is no list of lines.
  Exit exit;
  ObservedOutput output;
  fsdiff::Snapshot files_after;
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
  RawScreen screen;
  std::vector<std::string> waiting;
};

struct Observation {
  Exit exit;
  std::vector<ObservedCommand> commands;
  std::vector<RawScreen> snapshots;
  std::vector<ObservedCheckpoint> checkpoints;
  fsdiff::Snapshot files_before;
  fsdiff::Snapshot files_after;
  std::vector<std::vector<std::string>> leftovers;
  std::vector<StepRecord> steps;
  std::optional<FailureState> failure_state;
  std::vector<std::string> notes;
  std::vector<std::string> sensitive;
};

}  // namespace retake::capture
