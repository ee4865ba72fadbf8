#pragma once

#include "capture/run.h"

// A new cassette's way to its file: it is replayed first, and written last.

namespace retake::cli {

/// Runs a scenario. Where that gives a new cassette, the result is that of a second run, which
/// replays it. RunResult::cassette is set only where both runs went well, so that it may be stored.
/// A run that reaches real hosts does not get the pins.
capture::RunResult run_and_replay(const Scenario& scenario, const capture::RunOptions& options,
                                  const Pins& pins = {});

/// `options`, changed so that a run stays offline and replays `cassette` where there is one.
capture::RunOptions replaying(capture::RunOptions options,
                              const std::optional<capture::NewCassette>& cassette);

/// Does nothing where there is no cassette, or the file is the same already.
Result<> store_cassette(const std::optional<capture::NewCassette>& cassette);

}  // namespace retake::cli
