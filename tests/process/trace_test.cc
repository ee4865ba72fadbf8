#include <gtest/gtest.h>

#include "process/trace/control/timers.h"
#include "process/trace/record/made_files.h"

namespace retake::process::trace {
namespace {

constexpr Nanos kYear2020 = 1'577'836'800 * kSecond;

TEST(VirtualClock, FiresOneAtATimeByTimeThenLineageThenAlarms) {
  VirtualClock clock(kYear2020);
  std::string order;
  const Alarm alarm = clock.after(kSecond, [&] { order += "alarm "; });
  clock.add(clock.time_after(2 * kSecond), {.lineage = {0}}, [&] { order += "late "; });
  clock.add(clock.time_after(kSecond), {.lineage = {1, 2}}, [&] { order += "younger "; });
  clock.add(clock.time_after(kSecond), {.lineage = {1, 1, 9}}, [&] { order += "older "; });
  clock.fire_next();
  EXPECT_EQ(order, "older ");
  while (clock.next_deadline()) clock.fire_next();
  EXPECT_EQ(order, "older younger alarm late ");
  EXPECT_EQ(clock.realtime(), kYear2020 + 2 * kSecond);
}

TEST(VirtualClock, ATickStopsAtADeadline) {
  VirtualClock clock(kYear2020);
  bool fired = false;
  clock.add(clock.time_after(3), {}, [&] { fired = true; });
  clock.tick(2);
  EXPECT_FALSE(fired);
  clock.tick(100);
  EXPECT_TRUE(fired);
  EXPECT_EQ(clock.realtime(), kYear2020 + 3);
}

TEST(VirtualClock, AWaitTooLongToCountHasNoDeadline) {
  VirtualClock clock(kYear2020);
  clock.add(clock.time_after(*nanos_of({INT64_MAX, 0})), {}, [] {});
  clock.add(clock.time_at(VirtualClock::Scale::kRealtime, VirtualClock::kNever), {}, [] {});
  EXPECT_FALSE(clock.next_deadline());
  EXPECT_FALSE(nanos_of({1, kSecond}));
  EXPECT_FALSE(nanos_of({-1, 0}));
}

TEST(VirtualTimer, OneSetInThePastCountsWhatItMissedAndKeepsItsPhase) {
  VirtualClock clock(kYear2020);
  VirtualTimer timer(clock);
  std::int64_t expiries = 0;
  timer.on_expiry = [&](std::int64_t count) { expiries += count; };
  const itimerspec setting{{10, 0}, timespec_of(kYear2020 - 23 * kSecond)};
  ASSERT_TRUE(timer.set({}, setting, VirtualClock::Scale::kRealtime));
  EXPECT_EQ(expiries, 3);
  EXPECT_EQ(timer.get().it_value.tv_sec, 7);
}

TEST(MadeFiles, ARenamedFileKeepsItsHistoryUntilItIsRemoved) {
  MadeFiles made;
  made.add("/a", {.kinds = {"write"}});
  made.move("/a", "/b");
  EXPECT_EQ(made.accesses_to_remaining(),
            (std::vector<Access>{{"write", "/a"}, {"rename", "/a", "/b"}}));
  made.remove("/b");
  EXPECT_TRUE(made.accesses_to_remaining().empty());
  EXPECT_EQ(made.removed(), std::set<std::string>{"/b"});
}

TEST(MadeFiles, ATemporaryFolderShowsOnlyUnderItsLastName) {
  MadeFiles made;
  made.add("/tmp/x7Q", {.randomly_named = true, .kinds = {"write"}});
  made.add("/tmp/x7Q/file", {.kinds = {"write"}});
  EXPECT_EQ(made.masked("/tmp/x7Q/file"), "/tmp/<temporary-name>/file");
  EXPECT_EQ(made.masked("/tmp/x7Q2"), "/tmp/x7Q2");
  made.move("/tmp/x7Q", "/done");
  EXPECT_EQ(made.accesses_to_remaining(),
            (std::vector<Access>{{"write", "/done"}, {"write", "/done/file"}}));
}

}  // namespace
}  // namespace retake::process::trace
