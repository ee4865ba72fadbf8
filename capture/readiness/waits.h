#pragma once

#include <functional>
#include <optional>

#include "capture/readiness/wait_loop.h"

namespace retake::capture {

struct WaitResult {
  enum class Outcome { kReady, kEnded, kNeverReady, kTimedOut, kInterrupted };
  Outcome outcome = Outcome::kReady;
  const char* guessed = "";  ///< Why kReady is a guess; empty where it is known.
};

/// Looks at the program until `decide` has an answer, or the program ends.
WaitResult await_ready(RunLoop& run_loop, Program& program, ReadyCondition need,
                       std::optional<std::int64_t> timeout_ms);
/// The same for the run as a whole, whichever programs have ended. `need` asks for no reader.
WaitResult await_quiet_run(RunLoop& run_loop, ReadyCondition need,
                           std::optional<std::int64_t> timeout_ms);

/// After a program or a line has ended, lets its descendants go on for `settle_ms`.
void settle(RunLoop& run_loop, Program& program);

/// Serves the run, and lets a virtual clock go on, until `done`, and with `need_quiet` until the
/// run is quiet too. False where it is interrupted first.
bool serve_until(RunLoop& run_loop, const std::function<bool()>& done, bool need_quiet = false);

/// The time of an event on the scenario's clock.
struct Moment {
  Nanos due = 0;
  Nanos gap = 0;        ///< Since the event before.
  Nanos cpu_limit = 0;  ///< A run that has used this much is not waited for any longer.
};
/// False where the program ends first, or the run is interrupted.
bool await_moment(RunLoop& run_loop, Program& program, const Moment& moment);

}  // namespace retake::capture
