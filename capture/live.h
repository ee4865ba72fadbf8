#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/loop.h"
#include "schemas/line.h"
#include "schemas/problem.h"
#include "schemas/scenario.h"

namespace retake::pty {
class Emulator;
}

namespace retake::capture {

/// A run whose target has started, as its LiveDriver sees it.
class LiveRun {
 public:
  virtual ~LiveRun() = default;

  /// For the driver's own Watches, which it must destroy before `drive` returns.
  virtual Loop& loop() = 0;
  /// Serves the target until `done` holds, which is asked after each turn of the loop. False where
  /// the run is over first: the target has ended, a deadline has passed, or it was cancelled.
  virtual bool serve_until(const std::function<bool()>& done) = 0;
  virtual bool over() const = 0;

  /// Takes one step as a scenario would, and says why where it fails. That does not end the run.
  virtual std::optional<Problem> perform(const Step& step) = 0;
  /// Waits as `snapshot` does, and keeps nothing.
  virtual std::optional<Problem> settle(std::int64_t timeout_ms) = 0;
  /// Keeps `text` out of every artifact of this run.
  virtual void add_sensitive(std::string text) = 0;

  /// The target reads whole lines without echo, as at a password prompt.
  virtual bool reads_password() const = 0;
  /// Null with pipes. What it holds is not normalized.
  virtual const pty::Emulator* emulator() const = 0;
  /// Normalized. With pipes, the last lines of both streams.
  virtual Screen screen() = 0;
  /// wall_ms, cpu_ms, memory_kb, processes, threads, output_bytes.
  virtual std::map<std::string, std::int64_t> statistics() = 0;
};

/// Drives a run that has no fixed steps: a person being recorded, or an agent.
class LiveDriver {
 public:
  virtual ~LiveDriver() = default;
  /// When it returns, the run ends as it does when steps run out.
  virtual void drive(LiveRun& run) = 0;
  /// The target's raw output, for the terminal of the person who is typing, and for nothing else.
  virtual void on_output(std::string_view /*bytes*/) {}
  /// The screen may have changed.
  virtual void on_turn() {}
  /// Comes before `drive`, for RunOptions::after_failure. `program` is the name that a step's `in`
  /// needs to reach the one that is driven, if it needs any.
  virtual void on_failure(const Problem& /*failure*/, const std::string& /*program*/) {}
};

}  // namespace retake::capture
