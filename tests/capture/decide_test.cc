#include "capture/readiness/decide.h"

#include <gtest/gtest.h>

namespace retake::capture {
namespace {

using DecisionKind = Decision::Kind;
using enum ReadyCondition;

Scan quiet_scan(process::WaitSummary waiting) {
  return {.idle = IdleScan{std::move(waiting)}, .run_timeout = 30 * kSecond};
}

WaitTimes slept(Nanos time) { return {.asleep = time, .asleep_in_silence = time, .naps = 5}; }

/// "wait", "jump", "never", "ready" or "guess".
std::string answer(const Scan& scan, ReadyCondition need, const WaitTimes& times = {},
                   const Habits& habits = {}) {
  const Decision decision = decide(scan, times, habits, need);
  if (decision.kind == DecisionKind::kReady) return *decision.guessed == '\0' ? "ready" : "guess";
  if (decision.kind == DecisionKind::kWait) return "wait";
  return decision.kind == DecisionKind::kJump ? "jump" : "never";
}

TEST(Decide, AReaderIsReadyOnceItHasConsumedItsInput) {
  Scan scan = quiet_scan({.reader = true});
  EXPECT_EQ(answer(scan, kReader), "ready");
  scan.idle->unread_input = true;
  EXPECT_EQ(answer(scan, kReader), "wait");
  EXPECT_EQ(answer(scan, kQuiet), "ready");
}

TEST(Decide, ShortTimersAreWaitedOutAndThenRemembered) {
  const Scan scan = quiet_scan({.reader = true, .timeout = 10 * kMillisecond});
  EXPECT_EQ(answer(scan, kReader, slept(100 * kMillisecond)), "wait");
  const Habits habits = decide(scan, slept(250 * kMillisecond), {}, kReader).habits;
  EXPECT_TRUE(habits.restless);
  EXPECT_EQ(answer(scan, kReader, slept(100 * kMillisecond), habits), "guess");
}

TEST(Decide, AProgramThatNothingCanWakeIsNeverReady) {
  Scan scan = quiet_scan({});
  EXPECT_EQ(answer(scan, kReader), "never");
  EXPECT_EQ(answer(scan, kScreen), "ready");
  scan.idle->others_timeout = kSecond;
  EXPECT_EQ(answer(scan, kReader), "wait");
  EXPECT_EQ(answer(quiet_scan({.timeout = kSecond}), kReader), "wait");
  EXPECT_EQ(answer(quiet_scan({.may_have_alarm = true}), kReader), "wait");
}

TEST(Decide, TheTimerThatAnswersAnEscapeRunsOut) {
  const Scan scan = quiet_scan({.reader = true, .reader_timeout = kSecond, .timeout = kSecond});
  EXPECT_EQ(answer(scan, kReader), "ready");
  EXPECT_EQ(answer(scan, kReader, {}, {.answer_horizon = 1500 * kMillisecond}), "wait");
}

TEST(Decide, AServerIsAsReadyAsAReaderUnlessItWasToldToEnd) {
  Scan scan = quiet_scan({.timeout = 500 * kMillisecond, .on_socket = true});
  EXPECT_EQ(answer(scan, kBeforeStop), "wait");
  scan.has_company = scan.listens = true;
  EXPECT_EQ(answer(scan, kBeforeStop), "ready");
  EXPECT_EQ(answer(scan, kReader), "wait");
  EXPECT_EQ(answer(scan, kBeforeStop, {}, {.signalled = true}), "wait");
  EXPECT_EQ(answer(scan, kBeforeStop, slept(2 * kSecond), {.signalled = true}), "ready");
}

TEST(Decide, OthersWaitOnlyForNearTimers) {
  const Scan near = quiet_scan({.timeout = 200 * kMillisecond});
  EXPECT_EQ(answer(near, kIdle), "wait");
  EXPECT_EQ(answer(near, kIdle, slept(kSecond)), "guess");
  EXPECT_EQ(answer(quiet_scan({.timeout = kSecond}), kIdle), "ready");
  EXPECT_EQ(answer(quiet_scan({.timeout = kSecond}), kIdleBeforeStop), "wait");
}

TEST(Decide, AVirtualClockJumpsOnlyToNearDeadlinesOfAReader) {
  Scan scan = quiet_scan({.reader = true});
  scan.virtual_clock = {0, 500 * kMillisecond};
  EXPECT_EQ(answer(scan, kReader), "jump");
  EXPECT_EQ(answer(scan, kInstant), "ready");
  scan.virtual_clock->next_deadline = kSecond;
  EXPECT_EQ(answer(scan, kReader), "ready");
  EXPECT_EQ(answer(scan, kBeforeStop), "jump");
  scan.idle->waiting.reader = false;
  EXPECT_EQ(answer(scan, kReader), "jump");
}

TEST(Decide, APacedClockSkipsNothingForAProgramThatDoesNotRead) {
  Scan scan = quiet_scan({.timeout = 100 * kMillisecond});
  scan.virtual_clock = {0, 100 * kMillisecond, true};
  EXPECT_EQ(answer(scan, kReader), "wait");
}

TEST(Horizon, ChangingTextExtendsItUpToALimitAndOnlyOnce) {
  Horizon horizon;
  const auto run_animation = [&](Nanos start) {
    horizon.restart(Horizon::Cause::kInput, start);
    const Horizon::Reach reach = horizon.reach(true, false);
    Nanos limit = start;
    for (Nanos now = start; now <= limit; now += 100 * kMillisecond) {
      horizon.look(now, true);
      limit = horizon.limit(reach, static_cast<size_t>(now));
    }
    horizon.finish(reach);
    return limit - start;
  };
  EXPECT_EQ(run_animation(0), Horizon::kLongest);
  EXPECT_EQ(run_animation(10 * kSecond), Horizon::kUsual);
}

TEST(Horizon, TimeAtWorkDoesNotCount) {
  Horizon horizon;
  horizon.restart(Horizon::Cause::kInput, 0);
  horizon.look(0, false);
  horizon.look(5 * kSecond, true);
  EXPECT_EQ(horizon.limit(horizon.reach(true, false), 0), 5 * kSecond + Horizon::kUsual);
}

TEST(Decide, ABusyRunIsOnlyEverGuessedReady) {
  Scan scan{.run_timeout = 30 * kSecond, .longest_run = 300 * kSecond};
  EXPECT_EQ(answer(scan, kReader, {.spun = 60 * kSecond}), "wait");
  scan.busy = {.reader = true, .since_new_memory = 3 * kSecond};
  EXPECT_EQ(answer(scan, kReader, {.spun = 3 * kSecond}), "wait");
  EXPECT_EQ(answer(scan, kReader, {.spun = 4 * kSecond}), "guess");
}

TEST(Decide, AReaderThatStillLoadsGetsLongerWhateverTheHostsLoad) {
  Scan scan{.run_timeout = 30 * kSecond, .longest_run = 300 * kSecond};
  scan.busy = {.reader = true, .since_new_memory = 0};
  WaitTimes times{.spun = 7 * kSecond};
  times.real = 60 * kSecond;
  EXPECT_EQ(answer(scan, kReader, times), "wait");
  EXPECT_EQ(answer(scan, kReader, {.spun = 8 * kSecond}), "guess");
  scan.longest_run = 100 * kSecond;
  EXPECT_EQ(answer(scan, kReader, times), "guess");
}

}  // namespace
}  // namespace retake::capture
