#pragma once

#include <cstddef>
#include <optional>

#include "base/os/clock.h"

namespace retake::capture {

/// How far a program's timers are run forward on a virtual clock before it counts as ready. It is
/// measured from the last thing that a step did, so looking twice moves nothing.
class Horizon {
 public:
  enum class Cause {
    kStart,
    kInput,
    kKey,   ///< More keys of the same step follow at once.
    kWait,  ///< The scenario has said itself what to wait for.
  };

  /// From key to key: more than programs take for a paste.
  static constexpr Nanos kKeyGap = 20 * kMillisecond;
  /// A few frames.
  static constexpr Nanos kShort = 60 * kMillisecond;
  /// Debounces take up to 500 ms, and the frame that shows the result comes after that.
  static constexpr Nanos kUsual = 575 * kMillisecond;
  /// Splash screens take up to a second.
  static constexpr Nanos kAtStart = 1175 * kMillisecond;
  /// Time to save and exit. Notices that go by themselves stay for two seconds or more.
  static constexpr Nanos kAtEnd = 1875 * kMillisecond;
  /// For text that keeps changing, which may be an animation with an end.
  static constexpr Nanos kLongest = 2975 * kMillisecond;

  struct Reach {
    Nanos least = 0;
    Nanos after_change = 0;  ///< From each change of the screen's text, up to kLongest in all.
  };

  Cause cause() const { return cause_; }
  void restart(Cause cause, Nanos now);
  /// Of a program that waits for input.
  Reach reach(bool takes_keys, bool is_last) const;
  /// The same for Scan::VirtualClock::brief.
  Reach brief_reach(bool needs_no_reader) const;

  /// Notes one look. Time counts only while the program is at rest.
  void look(Nanos now, bool at_rest);
  /// The time up to which timers are fired, given the screen of the last look, which was at rest.
  Nanos limit(const Reach& reach, size_t screen_text);
  /// Where the clock is left once none is due by `limit`. That must not depend on when the last
  /// timer fell, which may be a runtime's own; and a program with no near timer is not aged.
  Nanos end(Nanos limit) const;
  /// The program is ready.
  void finish(const Reach& reach);

 private:
  Cause cause_ = Cause::kInput;
  std::optional<Nanos> last_look_;
  bool was_at_rest_ = false;
  Nanos rested_ = 0;
  Nanos changed_after_ = 0;  ///< As `rested_` counts.
  std::optional<size_t> screen_text_;
  bool animates_ = false;  ///< Its text was still changing at kLongest, and has not stopped since.
};

}  // namespace retake::capture
