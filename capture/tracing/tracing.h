#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/os/clock.h"
#include "capture/isolation/run_sandbox.h"
#include "capture/plan/run_layout.h"
#include "process/trace/record/stderr_mark.h"
#include "schemas/capture.h"
#include "schemas/problem.h"

namespace retake::normalize {
class Normalizer;
}

namespace retake::process::trace {
class PacedTime;
class Scheduler;
}  // namespace retake::process::trace

namespace retake::capture {

/// What the scenario asks for, less what the format of the capture did not record.
Observe observed_level(const Scenario& scenario, const RunOptions& options);

/// The tracer's part in a run: `observe`, `clock` and `random_seed`.
class Tracing {
 public:
  /// Null where the scenario needs no tracer.
  static Result<std::unique_ptr<Tracing>> create(const Scenario& scenario,
                                                 const RunOptions& options, Loop& loop,
                                                 Clock& real_clock);
  ~Tracing();

  void add_needs(RunSandbox::Needs& needs) const;
  /// Why the run must go without a tracer, or "". It fails where the scenario requires one.
  Result<std::string> check_host(const process::Reaper& reaper) const;
  /// Traces all that `reaper` spawns from now on. `observed` are the observed folders as the run
  /// sees them. It may add to the environment.
  Result<> attach(process::Reaper& reaper, const RunSandbox& run_sandbox, RunLayout& layout,
                  const std::vector<std::string>& observed);
  /// The names at the top of /tmp that the run has used so far. Null where they are not recorded.
  const std::set<std::string>* names_in_tmp() const;
  /// Where the run uses the host's resolver, `note` gets each name that it looks up.
  void on_lookup(std::function<void(const std::string&)> note);
  /// Whether a terminal's stderr is to carry process::trace::kStderrMark. `draw` gets its text.
  /// Some observed process has had more than one thread.
  bool saw_threads() const;
  bool labels_stderr() const;
  void on_stderr(process::trace::DrawStderr draw);
  /// The next process spawned is the target, or one of its `shell` lines. Others, and their
  /// descendants, get the clock and the seed but are not recorded.
  void expect_target();

  /// Handles the stops that are waiting, and says whether there were any.
  bool poll();
  /// Grows with every stop handled.
  std::uint64_t activity() const;
  /// For a thread in a tracing stop: neither job control nor a debugger keeps it there.
  bool will_resume(pid_t thread) const;
  /// The run cannot go on truthfully, for the reason given: the target is a debugger, say.
  std::optional<Problem> fault() const;

  /// A scheduler holds the thread in a tracing stop, at a call that cannot go on before another
  /// thread or retake acts.
  bool is_parked(pid_t thread) const;
  /// Null without `schedule`.
  process::trace::Scheduler* scheduler();

  /// The scenario's `clock`, or the paced one. Null where there is neither.
  Clock* virtual_clock();
  /// Null with `clock`, and where no steps drive a program.
  process::trace::PacedTime* paced_time();
  /// Until the earliest deadline that the thread has set on the virtual clock.
  std::optional<Nanos> time_left(pid_t thread) const;
  /// The earliest deadline on the virtual clock: a thread's wait, a timer or an Alarm.
  std::optional<Nanos> next_deadline() const;
  /// Moves the virtual clock to that deadline and fires it alone. The tree must be quiet.
  void fire_next_deadline();
  /// The tree has been busy for a long real time without reading the clock, and a deadline is about
  /// to be fired all the same. The capture must say that control was lost.
  void note_forced_jump();

  /// The paths that a living process and its descendants have changed, in a run with steps.
  std::set<std::string> written_under(pid_t pid) const;

  /// Freezes the record: what retake kills afterwards has no exit status in it.
  void stop_recording();
  /// Adds the normalized tree, accesses, truncations, residual unknowns and evidence, with the
  /// enforcement of clock and randomness. `capture.evidence` is present.
  void finish(const normalize::Normalizer& normalizer, Capture& capture);

 private:
  struct State;
  explicit Tracing(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace retake::capture
