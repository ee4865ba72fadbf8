#include "capture/programs/deadline.h"

#include <gtest/gtest.h>

namespace retake::capture {
namespace {

class JumpingClock final : public Clock {
 public:
  Nanos now() const override { return now_; }
  void fire_next() {
    now_ = next_alarm().value_or(now_);
    fire_due();
  }

 private:
  Nanos now_ = 0;
};

/// When a run ends that has 30 s, and gets `cores` all the time.
double seconds_until_expiry(double cores, bool busy, Nanos longest = 300 * kSecond) {
  JumpingClock clock;
  bool expired = false;
  const auto look = [&] {
    return Deadline::Usage{static_cast<Nanos>(static_cast<double>(clock.now()) * cores), busy};
  };
  const Deadline deadline(clock, 30 * kSecond, longest, {look, [&] { expired = true; }});
  while (!expired) clock.fire_next();
  return static_cast<double>(clock.now()) / kSecond;
}

TEST(Deadline, CountsSleepAndWorkOnAnIdleHost) {
  EXPECT_EQ(seconds_until_expiry(0, false), 30);
  EXPECT_EQ(seconds_until_expiry(1, true), 30);
  EXPECT_EQ(seconds_until_expiry(8, true), 30);
}

TEST(Deadline, DoesNotCountTheWaitForACpu) {
  EXPECT_NEAR(seconds_until_expiry(0.25, true), 120, 1);
}

TEST(Deadline, EndsAtTheLongestRealTime) {
  EXPECT_EQ(seconds_until_expiry(0, true), 300);
  EXPECT_EQ(seconds_until_expiry(0.25, true, 30 * kSecond), 30);
}

}  // namespace
}  // namespace retake::capture
