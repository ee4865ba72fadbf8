#include "cli/suite/pin_search.h"

#include <gtest/gtest.h>

#include "base/format.h"
#include "base/os/clock.h"

namespace retake::cli {
namespace {

constexpr const char* kToday = "2026-12-29T00:00:00Z";
constexpr const char* kFixedDate = "2020-01-01T00:00:00Z";

/// What a made-up program can see of one run.
struct World {
  int random = 0;
  int race = 0;
  int outside = 0;  ///< No pin reaches it.
  std::string date;
  bool has_virtual_clock = false;
  bool work_takes_time = true;
};

Trial printing(std::string text, int code = 0) {
  return {Capture{.exit = {.code = code}, .streams = Streams{{std::move(text)}}}};
}

Trial failing(Status status = Status::kFailed) { return {.problems = {{status, "it failed"}}}; }

class PinSearchTest : public testing::Test {
 protected:
  SearchResult search(const std::function<Trial(const World&)>& program, const Pins& first = {}) {
    const auto run = [&](const Pins& pins, bool is_instant) {
      ++runs_;
      Trial trial =
          program({pins.random_seed || settings_.has_seed ? 0 : runs_, pins.schedule ? 0 : runs_,
                   runs_, pins.clock.value_or(kToday).substr(0, 10), pins.clock.has_value(),
                   !pins.clock && !is_instant});
      if (trial.capture) trial.capture->pins = pins;
      return trial;
    };
    settings_.run = [&](const Pins& pins) { return run(pins, false); };
    settings_.run_as_if_instant = [&](const Pins& pins) { return run(pins, true); };
    settings_.alike = [](const Capture& a, const Capture& b) {
      return a.streams == b.streams && a.exit == b.exit;
    };
    return search_pins(settings_, {*settings_.run(first).capture});
  }

  Pins pins_for(const std::function<Trial(const World&)>& program, const Pins& first = {}) {
    const SearchResult result = search(program, first);
    EXPECT_TRUE(result.steady && result.varying.empty() && result.problems.empty());
    return result.steady ? result.steady->pins : Pins{.clock = "none was found"};
  }

  PinSearch settings_{.runs = 3, .now = 1'798'502'400};
  int runs_ = 0;
};

Trial random_number(const World& world) { return printing(format("{}", world.random)); }
Trial todays_date(const World& world) { return printing(world.date); }

TEST_F(PinSearchTest, ASteadyProgramCostsItsRepeatsAndOneRunAtAnotherDate) {
  EXPECT_EQ(pins_for([](const World&) { return printing("same"); }), Pins());
  EXPECT_EQ(runs_, 4);
}

TEST_F(PinSearchTest, PinsTheLeast) {
  EXPECT_EQ(pins_for(random_number), (Pins{.random_seed = 1}));
  EXPECT_EQ(pins_for(todays_date), (Pins{.clock = kFixedDate}));
  EXPECT_EQ(pins_for([](const World& w) { return printing(format("{} {}", w.date, w.random)); }),
            (Pins{1, kFixedDate}));
  EXPECT_EQ(pins_for([](const World& w) { return printing(format("{}", w.race)); }),
            (Pins{1, kFixedDate, 0}));
}

TEST_F(PinSearchTest, LeavesTheScenariosOwnKeysAlone) {
  settings_.has_seed = true;
  EXPECT_EQ(pins_for([](const World& w) { return printing(format("{}", w.race)); }),
            (Pins{.clock = kFixedDate, .schedule = 0}));
}

TEST_F(PinSearchTest, KeepsTheValuesOfEarlierPinsAndDropsThemOnlyAfterMoreRuns) {
  settings_.earlier = {7, "2024-05-05T00:00:00Z"};
  EXPECT_EQ(pins_for(todays_date, settings_.earlier), (Pins{.clock = settings_.earlier.clock}));
  settings_.earlier = {.random_seed = 7};
  runs_ = 0;
  const auto seldom_random = [](const World& w) { return printing(w.random == 6 ? "b" : "a"); };
  EXPECT_EQ(pins_for(seldom_random, settings_.earlier), settings_.earlier);
}

TEST_F(PinSearchTest, TakesTodayWhereTheFixedDateChangesTheExit) {
  EXPECT_EQ(pins_for([](const World& w) { return printing(w.date, w.date < "2026" ? 1 : 0); }),
            (Pins{.clock = kToday}));
}

TEST_F(PinSearchTest, PinsTheClockOfARunThatWouldFailLater) {
  EXPECT_EQ(pins_for([](const World& w) { return w.date > "2027" ? failing() : printing("ok"); }),
            (Pins{.clock = kFixedDate}));
}

TEST_F(PinSearchTest, TakesNoResultThatOnlyPinsBringAbout) {
  const SearchResult result = search([](const World& w) {
    return w.has_virtual_clock ? printing("timed out", 124) : printing(format("{}", w.race));
  });
  EXPECT_FALSE(result.steady);
  EXPECT_EQ(result.varying.size(), 2U);
}

TEST_F(PinSearchTest, TellsAnEffectOfTheVirtualClockFromAnElapsedTime) {
  EXPECT_EQ(pins_for([](const World& w) { return printing(w.has_virtual_clock ? "b" : "a"); }),
            Pins());
  EXPECT_EQ(pins_for([](const World& w) {
              return printing(w.has_virtual_clock ? "in 0 ms" : "in 2 ms");
            }),
            (Pins{.clock = kFixedDate}));
}

TEST_F(PinSearchTest, PinsTheClockWhereAQuickerHostWouldShowSomethingElse) {
  EXPECT_EQ(pins_for([](const World& w) { return printing(w.work_takes_time ? "" : "notice"); }),
            (Pins{.clock = kFixedDate}));
}

TEST_F(PinSearchTest, SaysWhereNoOtherDateCanBeTried) {
  const SearchResult result = search([](const World& w) {
    return w.has_virtual_clock ? failing(Status::kRefused) : printing("");
  });
  ASSERT_TRUE(result.steady && result.date_unchecked);
  EXPECT_EQ(result.date_unchecked->status, Status::kRefused);
}

TEST_F(PinSearchTest, ShowsWhatVariesUnderAllPins) {
  const SearchResult result =
      search([](const World& w) { return printing(format("{}", w.outside)); });
  EXPECT_FALSE(result.steady);
  ASSERT_EQ(result.varying.size(), 2U);
  EXPECT_EQ(result.varying[0].pins, (Pins{1, kFixedDate, 0}));
  EXPECT_EQ(runs_, 10);
}

TEST_F(PinSearchTest, PinsNothingWhereItMayNot) {
  settings_.may_pin = false;
  EXPECT_EQ(search(todays_date).varying.size(), 2U);
}

TEST_F(PinSearchTest, ReportsARepeatThatFails) {
  const SearchResult result =
      search([](const World& w) { return w.outside > 1 ? failing() : printing(""); });
  ASSERT_EQ(result.problems.size(), 1U);
  EXPECT_EQ(result.problems[0].summary, "it failed (when repeated)");
}

TEST_F(PinSearchTest, StopsAtACancellation) {
  const SearchResult result =
      search([](const World& w) { return w.outside == 3 ? Trial() : random_number(w); });
  EXPECT_TRUE(!result.steady && result.varying.empty() && result.problems.empty());
  EXPECT_EQ(runs_, 3);
}

TEST(RunsToAgree, AreFewerForASlowScenario) {
  EXPECT_EQ(runs_to_agree(0), 7);
  EXPECT_EQ(runs_to_agree(kSecond), 3);
  EXPECT_EQ(runs_to_agree(60 * kSecond), 2);
}

}  // namespace
}  // namespace retake::cli
