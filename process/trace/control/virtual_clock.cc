#include "process/trace/control/virtual_clock.h"

#include <algorithm>

namespace retake::process::trace {

VirtualClock::Scale VirtualClock::scale_of(int clock_id) {
  switch (clock_id) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI: return Scale::kRealtime;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM: return Scale::kMonotonic;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID: return Scale::kCpu;
    default: break;
  }
  // A negative id names a process or a thread, unless its low bits say that it is a device.
  constexpr int kDeviceClock = 3;
  return clock_id < 0 && (clock_id & 7) != kDeviceClock ? Scale::kCpu : Scale::kUnknown;
}

Nanos VirtualClock::time_after(Nanos delay) const {
  // Some room stays at the end, for the ticks of a busy wait.
  constexpr Nanos kLastTime = kNever - kSecond * 86400 * 365;
  return delay > kLastTime - std::max(now_, realtime()) ? kNever : now_ + delay;
}

Nanos VirtualClock::time_at(Scale scale, Nanos time) const {
  return time_after(time - (scale == Scale::kRealtime ? realtime() : now_));
}

VirtualClock::Deadline VirtualClock::add(Nanos when, const std::vector<std::uint32_t>& lineage,
                                         std::function<void()> call) {
  Deadline deadline{when, lineage, ++deadlines_set_};
  if (when != kNever) deadlines_.emplace(deadline, std::move(call));
  return deadline;
}

std::optional<Nanos> VirtualClock::next_deadline() const {
  const auto alarm = next_alarm();
  if (deadlines_.empty()) return alarm;
  return std::min(deadlines_.begin()->first.when, alarm.value_or(kNever));
}

void VirtualClock::fire_next() {
  const auto when = next_deadline();
  if (!when) return;
  move_to(*when);
  if (deadlines_.empty() || deadlines_.begin()->first.when != *when) {
    fire_one_due(now_);
  } else {
    deadlines_.extract(deadlines_.begin()).mapped()();
  }
}

void VirtualClock::tick(Nanos step) {
  const Nanos time = time_after(step);
  if (next_deadline().value_or(kNever) <= time) return fire_next();
  move_to(time);
}

void VirtualClock::move_to(Nanos time) {
  if (time <= now_ || time == kNever) return;
  if (before_move) before_move();
  now_ = time;
  if (after_move) after_move();
}

std::optional<Nanos> nanos_of(const timespec& time, Nanos unit) {
  if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= kSecond / unit) return std::nullopt;
  if (time.tv_sec >= VirtualClock::kNever / kSecond) return VirtualClock::kNever;
  return time.tv_sec * kSecond + time.tv_nsec * unit;
}

timespec timespec_of(Nanos time, Nanos unit) {
  const Nanos part = (time % kSecond + kSecond) % kSecond;
  return {(time - part) / kSecond, part / unit};
}

}  // namespace retake::process::trace
