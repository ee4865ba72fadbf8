#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/os/fd.h"
#include "base/os/loop.h"

namespace retake {

using Nanos = std::int64_t;
inline constexpr Nanos kMicrosecond = 1000;
inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
inline constexpr Nanos kSecond = 1000 * kMillisecond;

/// The host's monotonic time.
Nanos monotonic_now();
/// "2020-01-01T00:00:00" in UTC, with no zone after it.
std::string utc_text(std::time_t seconds);

class Clock;

/// A pending call on a Clock, cancelled when this is destroyed. The Clock must outlive it.
class Alarm {
 public:
  Alarm() = default;
  Alarm(Alarm&& other) noexcept;
  Alarm& operator=(Alarm&& other) noexcept;
  ~Alarm() { cancel(); }

  bool pending() const;
  void cancel();

 private:
  friend class Clock;
  using Key = std::pair<Nanos, std::uint64_t>;
  Alarm(Clock* clock, Key key) : clock_(clock), key_(std::move(key)) {}
  Clock* clock_ = nullptr;
  Key key_;
};

/// Where every part of a run reads time, real or virtual. Alarms fire in order of their time, then
/// of their setting, and never from within `at` or `after`.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  /// Monotonic, from an arbitrary start.
  virtual Nanos now() const = 0;
  [[nodiscard]] Alarm at(Nanos when, std::function<void()> call);
  [[nodiscard]] Alarm after(Nanos delay, std::function<void()> call);
  std::optional<Nanos> next_alarm() const;
  /// Fires the alarms whose time has come.
  void fire_due();

 protected:
  /// Fires the earliest alarm if it is due by `time`, and says whether it did.
  bool fire_one_due(Nanos time);
  virtual void on_new_earliest_alarm() {}

 private:
  friend class Alarm;
  std::map<Alarm::Key, std::function<void()>> alarms_;
  std::uint64_t alarms_set_ = 0;
};

/// Real time. It rests on a timerfd, because libuv's timers cannot wait under a millisecond.
class RealClock final : public Clock {
 public:
  static Result<std::unique_ptr<RealClock>> create(Loop& loop);
  Nanos now() const override { return monotonic_now(); }

 private:
  RealClock(Loop& loop, Fd timer);
  void on_new_earliest_alarm() override;

  Fd timer_;
  FdWatch watch_;
};

}  // namespace retake
