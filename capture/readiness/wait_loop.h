#pragma once

#include <optional>

#include "capture/programs/run_loop.h"

namespace retake::capture {

/// One wait on the tree. It paces the looks, and measures the wait in what machine load cannot
/// stretch: time that the tree spent asleep, and CPU time that it used.
class WaitLoop {
 public:
  /// `program` is the one whose input and timers count. It is null where there is none.
  WaitLoop(RunLoop& run_loop, Program* program,
           std::optional<std::int64_t> timeout_ms = std::nullopt);

  /// Waits a little, unless this is the first turn, and looks. False once the run is interrupted or
  /// the wait's own time is up.
  bool next();
  bool timed_out() const { return timed_out_; }
  /// Null where the tree was busy at the last look.
  const IdleScan* quiet() const { return quiet_ ? &*quiet_ : nullptr; }

  /// The last look, with all that `decide` asks about.
  Scan scan() const;
  const WaitTimes& times() const { return times_; }
  /// CPU time used in all.
  Nanos used() const { return used_before_ + times_.spun; }
  /// The newest whole scan of a tree that has been busy for a while.
  const process::TreeScan& busy_scan() const { return busy_scan_; }

  /// Moves the virtual clock of a quiet run to its earliest deadline, and fires that, or to `limit`
  /// if that is sooner. Where an answer may come from beyond the run, this is `pass_time`.
  void skip(Nanos limit);
  /// The same, but a paced clock moves only by the real time that the run has been asleep. Says
  /// whether it got there.
  bool pass_time(Nanos limit = INT64_MAX);
  /// Whether the run is quiet, with a deadline on a virtual clock by then.
  bool has_deadline_by(Nanos limit) const;
  /// The CPU time used so far was that of jobs which are now set aside.
  void forget_work();
  /// The wait is for something that a timer may bring while the run is busy.
  void expect_timers_beside_work() { longest_frozen_work_ = kShortestSpin; }

 private:
  void pause();
  void measure_sleep(const IdleScan& quiet, Nanos now);
  void measure_spin(Nanos now);
  void follow_work(Nanos cpu, Nanos real);
  void note_jump();

  RunLoop& run_loop_;
  Program* program_;
  std::optional<Nanos> deadline_;
  bool timed_out_ = false;
  bool look_at_once_ = true;
  Nanos backoff_ = 0;
  Nanos backoff_since_ = 0;

  std::optional<IdleScan> quiet_;
  /// Stands for the next look, where the clock has moved and woken nothing.
  std::optional<IdleScan> still_quiet_;
  std::optional<IdleScan> last_quiet_;
  Nanos last_quiet_at_ = 0;
  std::uint64_t last_activity_ = 0;
  WaitTimes times_;

  process::TreeScan busy_scan_;
  Nanos next_busy_scan_ = 0;
  std::optional<Nanos> cpu_when_busy_;
  std::int64_t faults_ = 0;
  Nanos since_new_memory_ = 0;
  bool took_keys_ = false;
  Nanos used_before_ = 0;
  Nanos last_busy_scan_at_ = 0;

  Nanos started_ = 0;
  Nanos virtual_start_ = 0;
  Nanos silent_since_ = 0;  ///< On the virtual clock.
  Nanos jumped_at_ = 0;
  std::optional<Nanos> paced_until_;  ///< The real time for which a paced clock has been moved.
  std::optional<Nanos> wake_at_;
  /// CPU time after which a paced clock moves although the run is busy.
  Nanos longest_frozen_work_ = kSecond;
};

}  // namespace retake::capture
