#pragma once

#include <functional>
#include <optional>

#include "capture/steps/run_loop.h"

namespace retake::capture {

/// One wait on the tree. It paces the looks, and measures the wait in what machine load cannot
/// stretch: time that the tree spent asleep, and CPU time that it used.
class WaitLoop {
 public:
  explicit WaitLoop(RunLoop& run_loop, std::optional<std::int64_t> timeout_ms = std::nullopt);

  /// Waits a little, unless this is the first turn, and looks. False once the run is interrupted or
  /// the wait's own time is up.
  bool next();
  bool timed_out() const { return timed_out_; }
  /// Null where the tree was busy at the last look.
  const IdleScan* quiet() const { return quiet_ ? &*quiet_ : nullptr; }

  /// Time asleep in all, since the last output, and since any thread last ran.
  Nanos asleep() const { return asleep_; }
  Nanos asleep_in_silence() const { return asleep_in_silence_; }
  Nanos unmoved() const { return unmoved_; }
  /// The shortest time-out that the present sleep began with.
  std::optional<Nanos> nap_length() const { return nap_length_; }
  /// How often the tree was found asleep after having run.
  int naps() const { return naps_; }
  /// CPU time used since the tree was last quiet, and in all.
  Nanos spun() const { return spun_; }
  Nanos used() const { return used_before_ + spun_; }
  /// The newest whole scan of a tree that has been busy for a while.
  const process::TreeScan& busy_scan() const { return busy_scan_; }

  /// The tree is quiet, and nothing but input can change that before the run's deadline. What /proc
  /// hides, an alarm or a retransmission, is ruled out by watching for `alarm_grace` or a moment.
  bool stands_still(Nanos alarm_grace) const;
  /// Under a virtual clock, fires the earliest deadline of a quiet tree if it is due by `limit`.
  bool jump(Nanos limit = INT64_MAX);

 private:
  void pause();
  void measure_sleep(const IdleScan& quiet, Nanos now);
  void measure_spin(Nanos now);

  RunLoop& run_loop_;
  std::optional<Nanos> deadline_;
  bool timed_out_ = false;
  bool look_at_once_ = true;
  Nanos backoff_ = 0;
  Nanos backoff_since_ = 0;

  std::optional<IdleScan> quiet_;
  std::optional<IdleScan> last_quiet_;
  Nanos last_quiet_at_ = 0;
  std::uint64_t last_activity_ = 0;
  Nanos asleep_ = 0;
  Nanos asleep_in_silence_ = 0;
  Nanos unmoved_ = 0;
  std::optional<Nanos> nap_length_;
  int naps_ = 0;

  process::TreeScan busy_scan_;
  Nanos next_busy_scan_ = 0;
  std::optional<Nanos> cpu_when_busy_;
  Nanos spun_ = 0;
  Nanos used_before_ = 0;
};

/// Serves the tree, and lets a virtual clock run, until `done`. False where the run is interrupted.
bool serve_until(RunLoop& run_loop, const std::function<bool()>& done, bool need_quiet = false);

}  // namespace retake::capture
