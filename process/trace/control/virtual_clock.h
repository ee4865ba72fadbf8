#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/os/clock.h"
#include "process/trace/tracee.h"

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
    pid_t owner = 0;     ///< The thread that set it.
    bool brief = false;  ///< A sleep so short that it only stands for "let others run".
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

  /// A clock that starts where the host's monotonic one is. Its date is the host's, plus all the
  /// time that was skipped.
  VirtualClock();

  Nanos now() const override { return offset_ ? monotonic_now() + *offset_ : now_; }
  Nanos start() const { return start_.value_or(0); }
  Nanos realtime() const;
  bool has_real_date() const { return !start_; }
  Nanos skipped() const { return skipped_; }
  /// Once it runs by itself, how far it is ahead of the host's monotonic clock.
  std::optional<Nanos> offset() const { return offset_; }
  static Scale scale_of(int clock_id);
  /// As `now` counts: `delay` from now, or the moment when `scale` shows `time`. Can be kNever.
  Nanos time_after(Nanos delay) const;
  Nanos time_at(Scale scale, Nanos time) const;

  /// `call` runs when the clock gets there, unless that is kNever.
  Deadline add(Nanos when, const TracedThread& owner, std::function<void()> call,
               bool brief = false);
  /// The same again, for another time.
  Deadline add_again(Deadline deadline, Nanos when, std::function<void()> call);
  void remove(const Deadline& deadline) { deadlines_.erase(deadline); }
  /// Of the deadlines and the Alarms.
  std::optional<Nanos> next_deadline() const;
  std::optional<Nanos> next_deadline_of(pid_t owner) const;
  /// Moves to the earliest deadline and fires it alone.
  void fire_next();
  /// Moves on by `step`, or to the earliest deadline within it, which it then fires.
  void tick(Nanos step);

  /// Moves to `limit`, or to the earliest deadline before it, which it then fires. No real time has
  /// passed for that, so a real date moves as well. A brief sleep ends a little late, which spares
  /// a runtime's loop of them most of its rounds.
  void skip(Nanos limit);
  /// From now on each skip also moves a real date by what the work before it would have taken
  /// more on a much slower host.
  void date_as_if_slower() { last_skip_ = {monotonic_now(), now_}; }
  bool dates_as_if_slower() const { return last_skip_.has_value(); }
  /// From now on a real date moves only with this clock, as if work took no time.
  void date_as_if_instant() { date_ahead_ = realtime() - now(); }
  bool dates_as_if_instant() const { return date_ahead_.has_value(); }
  /// Moves the date alone.
  void delay_date(Nanos time) { skipped_ += time; }
  /// From now on it runs as the host's clock does. Deadlines still need `tick`.
  void run_by_itself();

  std::function<void()> before_move;
  std::function<void()> after_move;
  std::function<void()> on_new_deadline;

 private:
  void move_to(Nanos time);
  void on_new_earliest_alarm() override;

  std::optional<Nanos> start_;
  Nanos now_ = kMonotonicStart;
  Nanos skipped_ = 0;
  std::optional<std::pair<Nanos, Nanos>> last_skip_;  ///< On the host's clock, and on this.
  std::optional<Nanos> date_ahead_;                   ///< Of `now`, where work takes no time.
  std::optional<Nanos> offset_;
  std::map<Deadline, std::function<void()>> deadlines_;
  std::uint64_t deadlines_set_ = 0;
};

/// The part that answers reads of a VirtualClock, as the waits on it need it.
class ClockReaders {
 public:
  /// The thread starts a wait, so its process is in no busy wait.
  virtual void note_wait(const TracedThread& thread) = 0;
  /// How far the thread's reads of the monotonic clock are ahead of `now`.
  virtual Nanos skew_of(const TracedThread& /*thread*/) const { return 0; }

 protected:
  ~ClockReaders() = default;
};

/// Nothing for a value that the kernel refuses, and kNever for one too large to hold. `unit` is
/// that of the second field: kMicrosecond reads a timeval.
std::optional<Nanos> nanos_of(const timespec& time, Nanos unit = 1);
timespec timespec_of(Nanos time, Nanos unit = 1);

}  // namespace retake::process::trace
