#include "base/os/clock.h"

#include <sys/timerfd.h>

#include <algorithm>
#include <ctime>

namespace retake {

Nanos monotonic_now() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

std::string utc_text(std::time_t seconds) {
  std::tm parts{};
  if (::gmtime_r(&seconds, &parts) == nullptr) return "";
  char text[64];
  return {text, std::strftime(text, sizeof text, "%FT%T", &parts)};
}

Alarm::Alarm(Alarm&& other) noexcept
    : clock_(std::exchange(other.clock_, nullptr)), key_(std::move(other.key_)) {}

Alarm& Alarm::operator=(Alarm&& other) noexcept {
  cancel();
  clock_ = std::exchange(other.clock_, nullptr);
  key_ = other.key_;
  return *this;
}

bool Alarm::pending() const { return clock_ != nullptr && clock_->alarms_.contains(key_); }

void Alarm::cancel() {
  if (clock_ != nullptr) std::exchange(clock_, nullptr)->alarms_.erase(key_);
}

Alarm Clock::at(Nanos when, std::function<void()> call) {
  const Alarm::Key key{when, ++alarms_set_};
  const auto added = alarms_.emplace(key, std::move(call)).first;
  if (added == alarms_.begin()) on_new_earliest_alarm();
  return {this, key};
}

Alarm Clock::after(Nanos delay, std::function<void()> call) {
  return at(now() + delay, std::move(call));
}

std::optional<Nanos> Clock::next_alarm() const {
  if (alarms_.empty()) return std::nullopt;
  return alarms_.begin()->first.first;
}

void Clock::fire_due() {
  const Nanos time = now();
  while (fire_one_due(time)) {
  }
}

bool Clock::fire_one_due(Nanos time) {
  if (alarms_.empty() || alarms_.begin()->first.first > time) return false;
  const auto call = std::move(alarms_.begin()->second);
  alarms_.erase(alarms_.begin());
  call();
  return true;
}

Result<std::unique_ptr<RealClock>> RealClock::create(Loop& loop) {
  Fd timer(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer) return fail_errno("create", "a timer");
  return std::unique_ptr<RealClock>(new RealClock(loop, std::move(timer)));
}

RealClock::RealClock(Loop& loop, Fd timer)
    : timer_(std::move(timer)), watch_(loop, timer_.get(), FdWatch::kReadable, [this](unsigned) {
        fire_due();
        on_new_earliest_alarm();  // Setting the timer also clears its readiness.
      }) {}

void RealClock::on_new_earliest_alarm() {
  const auto next = next_alarm();
  const Nanos when = next ? std::max<Nanos>(*next, 1) : 0;
  const itimerspec setting{{0, 0}, {when / kSecond, when % kSecond}};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace retake
