#pragma once

#include <optional>
#include <string>

#include "capture/steps/wait_loop.h"

namespace retake::capture {

/// What must be true of the tree before a step.
enum class ReadyCondition {
  kReader,      ///< It has consumed all input, drawn all output, and waits for more input.
  kInterrupt,   ///< The same, or it waits long enough that a person would press Ctrl+C.
  kScreen,      ///< The same as kReader, or it stands still.
  kBeforeStop,  ///< As kReader, with the least guessing, because the target is ended next.
  kQuiet,       ///< Nothing runs, and no short timer is pending.
  kInstant,     ///< As kQuiet, but a virtual clock stays where it is.
};

struct WaitResult {
  enum class Outcome { kReady, kTargetEnded, kNeverReady, kTimedOut, kInterrupted };
  Outcome outcome = Outcome::kReady;
  std::string guessed;  ///< Why kReady is a guess; empty where it is known.
};

/// Decides when the target is ready. It remembers the target's habits, so that a program which
/// never rests costs a long wait only once.
class Readiness {
 public:
  explicit Readiness(RunLoop& run_loop) : run_loop_(run_loop) {}

  WaitResult await(ReadyCondition need, std::optional<std::int64_t> timeout_ms);
  /// As above on a WaitLoop of the caller's, for one look. It gives the outcome once there is one.
  std::optional<WaitResult> judge(ReadyCondition need, WaitLoop& wait);
  /// The target may set a timer of up to `horizon` in answer to what it is sent next, as for a bare
  /// Escape. The next wait lets that timer run out.
  void expect_timer(Nanos horizon);

  /// After the root has ended, lets its descendants go on for `settle_ms`.
  void settle();

 private:
  std::optional<WaitResult> judge_quiet(ReadyCondition need, const WaitLoop& wait);
  std::optional<WaitResult> judge_without_reader(ReadyCondition need, const WaitLoop& wait);
  std::optional<WaitResult> judge_virtual(ReadyCondition need, WaitLoop& wait);
  std::optional<WaitResult> judge_busy(ReadyCondition need, const WaitLoop& wait);
  bool awaits_answering_timer(const WaitLoop& wait) const;
  bool has_polled_long_enough(ReadyCondition need, const WaitLoop& wait) const;
  std::optional<Nanos> reader_timeout(const IdleScan& quiet) const;

  RunLoop& run_loop_;
  bool restless_ = false;  ///< It was last let go with short timers pending, or while busy.
  bool polls_ = false;     ///< It was last let go without anything blocked on the input.
  Nanos answer_horizon_ = 0;
  std::optional<Nanos> habitual_timeout_;
  std::optional<Nanos>
      virtual_since_;  ///< When a wait under a virtual clock reached its present phase.
  bool virtual_satisfied_ = false;
};

}  // namespace retake::capture
