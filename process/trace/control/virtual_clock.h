#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/os/clock.h"

namespace retake::process::trace {

/// A clock that stands still until it is moved, and the deadlines of the traced threads on it.
/// `now` is what they read as monotonic time.
class VirtualClock final : public Clock {
 public:
  /// Deadlines of the same time fire by lineage, because the order of their setting is a race.
  struct Deadline {
    Nanos when = 0;
    std::vector<std::uint32_t> lineage;
    std::uint64_t serial = 0;
    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of the generated code for a pointer.
    auto operator<=>(const Deadline&) const = default;
  };
  enum class Scale { kRealtime, kMonotonic, kCpu, kUnknown };

  /// Not 0, which programs take for "never".
  static constexpr Nanos kMonotonicStart = 1000 * kSecond;
  /// Later than any time that the clock can show.
  static constexpr Nanos kNever = INT64_MAX;

  /// `start` counts from 1970.
  explicit VirtualClock(Nanos start) : start_(start) {}

  Nanos now() const override { return now_; }
  Nanos start() const { return start_; }
  Nanos realtime() const { return start_ + (now_ - kMonotonicStart); }
  static Scale scale_of(int clock_id);
  /// As `now` counts: `delay` from now, or the moment when `scale` shows `time`. Can be kNever.
  Nanos time_after(Nanos delay) const;
  Nanos time_at(Scale scale, Nanos time) const;

  /// `call` runs when the clock gets there, unless that is kNever.
  Deadline add(Nanos when, const std::vector<std::uint32_t>& lineage, std::function<void()> call);
  void remove(const Deadline& deadline) { deadlines_.erase(deadline); }
  /// Of the deadlines and the Alarms.
  std::optional<Nanos> next_deadline() const;
  /// Moves to the earliest deadline and fires it alone.
  void fire_next();
  /// Moves on by `step`, or to the earliest deadline within it, which it then fires.
  void tick(Nanos step);

  std::function<void()> before_move;
  std::function<void()> after_move;

 private:
  void move_to(Nanos time);

  Nanos start_;
  Nanos now_ = kMonotonicStart;
  std::map<Deadline, std::function<void()>> deadlines_;
  std::uint64_t deadlines_set_ = 0;
};

/// Nothing for a value that the kernel refuses, and kNever for one too large to hold. `unit` is
/// that of the second field: kMicrosecond reads a timeval.
std::optional<Nanos> nanos_of(const timespec& time, Nanos unit = 1);
timespec timespec_of(Nanos time, Nanos unit = 1);

}  // namespace retake::process::trace
