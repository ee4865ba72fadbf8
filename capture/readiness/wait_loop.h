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

  /// Under a virtual clock, fires the earliest deadline of a quiet tree if it is due by `limit`.
  bool jump(Nanos limit = INT64_MAX);

 private:
  void pause();
  void measure_sleep(const IdleScan& quiet, Nanos now);
  void measure_spin(Nanos now);

  RunLoop& run_loop_;
  Program* program_;
  std::optional<Nanos> deadline_;
  bool timed_out_ = false;
  bool look_at_once_ = true;
  Nanos backoff_ = 0;
  Nanos backoff_since_ = 0;

  std::optional<IdleScan> quiet_;
  std::optional<IdleScan> last_quiet_;
  Nanos last_quiet_at_ = 0;
  std::uint64_t last_activity_ = 0;
  WaitTimes times_;

  process::TreeScan busy_scan_;
  Nanos next_busy_scan_ = 0;
  std::optional<Nanos> cpu_when_busy_;
  Nanos used_before_ = 0;
};

}  // namespace retake::capture
