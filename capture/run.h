#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "capture/run_options.h"
#include "schemas/capture.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::capture {

/// Everything in it is normalized and free of secrets.
struct RunResult {
  /// Present whenever the target started.
  std::optional<Capture> capture;
  /// Failed steps and expectations, deadlines, refusals, truncation, faults.
  std::vector<Problem> problems;
  /// Requests and shim calls that no script served, unless the scenario expects some. They fail
  /// `test`, and are only told of by `run`.
  std::vector<Problem> unscripted;
  /// Of a scenario without a baseline. They fail `test`.
  std::vector<Problem> unexpected_exits;
  /// Worth telling, and no failure: a route never called, a pattern that looks like literal text.
  std::vector<std::string> notes;
  /// What this host cannot enforce. The same for many runs, so a suite says each once.
  std::vector<std::string> host_notices;
  /// From a recording or a pruning, for the caller to replay and store.
  std::optional<NewCassette> cassette;
  /// With RunOptions::keep, where the run's root now is.
  std::string kept_path;
  /// SIGINT, SIGTERM or SIGHUP where one of them cancelled the run, else 0.
  int cancelled_by = 0;
  /// Where a program of `requires` is missing. Nothing was run, and `problems` says the same.
  std::string skip_reason;

  /// Of `problems`.
  Status status() const;
};

/// Runs one scenario from start to end, and leaves no process behind. The calling process must have
/// one thread and no children of its own. SIGINT, SIGTERM and SIGHUP cancel the run.
RunResult run_scenario(const Scenario& scenario, const RunOptions& options);

/// What run_scenario would refuse, found without any side effect: a missing program, variable or
/// file, a broken cassette, a policy's refusal.
std::vector<Problem> check_scenario(const Scenario& scenario, const RunOptions& options);

}  // namespace retake::capture
