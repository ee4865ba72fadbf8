#include "process/trace/control/virtual_clock.h"

#include <algorithm>

namespace retake::process::trace {

VirtualClock::VirtualClock() : now_((monotonic_now() / kMillisecond + 1) * kMillisecond) {}

Nanos VirtualClock::realtime() const {
  if (start_) return *start_ + (now_ - kMonotonicStart);
  if (date_ahead_) return now() + *date_ahead_;
  timespec date{};
  ::clock_gettime(CLOCK_REALTIME, &date);
  return date.tv_sec * kSecond + date.tv_nsec + skipped_;
}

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
  return delay > kLastTime - std::max(now(), realtime()) ? kNever : now() + delay;
}

Nanos VirtualClock::time_at(Scale scale, Nanos time) const {
  if (scale != Scale::kRealtime) return time_after(time - now());
  const Nanos when = time_after(time - realtime());
  if (start_ || when == kNever || when <= now()) return when;
  // A real date has run on since the program read it, by an amount that differs each time.
  return now() + (when - now() + kMillisecond - 1) / kMillisecond * kMillisecond;
}

VirtualClock::Deadline VirtualClock::add(Nanos when, const TracedThread& owner,
                                         std::function<void()> call, bool brief) {
  return add_again({0, owner.lineage, 0, owner.id, brief}, when, std::move(call));
}

VirtualClock::Deadline VirtualClock::add_again(Deadline deadline, Nanos when,
                                               std::function<void()> call) {
  deadline.when = when;
  deadline.serial = ++deadlines_set_;
  if (when != kNever) deadlines_.emplace(deadline, std::move(call));
  on_new_earliest_alarm();
  return deadline;
}

void VirtualClock::on_new_earliest_alarm() {
  if (on_new_deadline) on_new_deadline();
}

std::optional<Nanos> VirtualClock::next_deadline_of(pid_t owner) const {
  for (const auto& [deadline, call] : deadlines_) {
    if (deadline.owner == owner) return deadline.when;
  }
  return std::nullopt;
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
    fire_one_due(now());
  } else {
    deadlines_.extract(deadlines_.begin()).mapped()();
  }
}

void VirtualClock::tick(Nanos step) {
  const Nanos time = time_after(step);
  if (next_deadline().value_or(kNever) <= time) return fire_next();
  move_to(time);
}

void VirtualClock::skip(Nanos limit) {
  constexpr Nanos kBriefSleep = 5 * kMillisecond;
  Nanos time = std::min(limit, next_alarm().value_or(kNever));
  for (const auto& [deadline, call] : deadlines_) {
    const bool ends_late = deadline.brief && deadline.when > now_;
    time = std::min(time, ends_late ? now_ + kBriefSleep : deadline.when);
    if (!ends_late) break;
  }
  if (time == kNever) return;
  // Which of a runtime's threads waits for a timer, one that counts milliseconds or not, is a race.
  time = std::min(limit, (time + kMillisecond - 1) / kMillisecond * kMillisecond);
  skipped_ += std::max<Nanos>(0, time - now_);
  if (last_skip_ && time > now_) {
    constexpr int kTimesSlower = 5;
    const Nanos slept = now_ - last_skip_->second;
    skipped_ +=
        (kTimesSlower - 1) * std::max<Nanos>(0, monotonic_now() - last_skip_->first - slept);
    last_skip_ = {monotonic_now(), time};
  }
  move_to(time);
  tick(0);
}

void VirtualClock::run_by_itself() { offset_ = std::max<Nanos>(0, now_ - monotonic_now()); }

void VirtualClock::move_to(Nanos time) {
  if (offset_ || time <= now_ || time == kNever) return;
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
