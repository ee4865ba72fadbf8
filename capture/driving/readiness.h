#pragma once

#include <optional>
#include <string>

#include "capture/driving/vigil.h"

namespace retake::capture {

/// What must be true of the tree before a step.
enum class Need {
  kReader,     ///< It has consumed all input, drawn all output, and waits for more input.
  kInterrupt,  ///< The same, or it waits long enough that a person would press Ctrl+C.
  kPicture,    ///< The same as kReader, or it stands still.
  kLastWord,   ///< As kReader, with the least guessing, because the target is ended next.
  kQuiet,      ///< Nothing runs, and no short timer is pending.
  kInstant,    ///< As kQuiet, but a virtual clock stays where it is.
};

struct Awaited {
  enum class Outcome { kReady, kTargetEnded, kNeverReady, kTimedOut, kInterrupted };
  Outcome outcome = Outcome::kReady;
  std::string guessed;  ///< Why kReady is a guess; empty where it is known.
};

/// Decides when the target is ready. It remembers the target's habits, so that a program which
/// never rests costs a long wait only once.
class Readiness {
 public:
  explicit Readiness(Session& session) : session_(session) {}

  Awaited await(Need need, std::optional<std::int64_t> timeout_ms);
  /// As above on a Vigil of the caller's, for one look. It gives the outcome once there is one.
  std::optional<Awaited> judge(Need need, Vigil& vigil);
  /// The target may set a timer of up to `horizon` in answer to what it is sent next, as for a bare
  /// Escape. The next wait lets that timer run out.
  void expect_timer(Nanos horizon);

  /// After the root has ended, lets its descendants go on for `settle_ms`.
  void settle();

 private:
  std::optional<Awaited> judge_quiet(Need need, const Vigil& vigil);
  std::optional<Awaited> judge_without_reader(Need need, const Vigil& vigil);
  std::optional<Awaited> judge_virtual(Need need, Vigil& vigil);
  std::optional<Awaited> judge_busy(Need need, const Vigil& vigil);
  bool awaits_answering_timer(const Vigil& vigil) const;
  bool has_polled_long_enough(Need need, const Vigil& vigil) const;
  std::optional<Nanos> reader_timeout(const Quiet& quiet) const;

  Session& session_;
  bool restless_ = false;  ///< It was last let go with short timers pending, or while busy.
  bool polls_ = false;     ///< It was last let go without anything blocked on the input.
  Nanos answer_horizon_ = 0;
  std::optional<Nanos> habitual_timeout_;
  std::optional<Nanos>
      virtual_since_;  ///< When a wait under a virtual clock reached its present phase.
  bool virtual_satisfied_ = false;
};

}  // namespace retake::capture
