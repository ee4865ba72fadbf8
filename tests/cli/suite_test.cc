#include <gtest/gtest.h>

#include <numeric>

#include "base/text.h"
#include "cli/suite/folder_turn.h"
#include "cli/suite/host_folders.h"
#include "cli/suite/repeats.h"
#include "cli/suite/shard.h"
#include "cli/suite/text_test.h"
#include "cli/suite/timings.h"
#include "schemas/scenario_reader.h"
#include "tests/scratch_folder.h"

namespace retake::cli {
namespace {

using Numbers = std::vector<std::int64_t>;

Scenario scenario_of(std::string_view json) {
  return scenario_from_json(*parse_json(json), "/nowhere.test").value();
}

TEST(Shards, AreReadFromOneToTheirCount) {
  EXPECT_EQ(read_shard("2/3")->index, 2);
  EXPECT_EQ(read_shard("2/3")->count, 3);
  for (const char* text : {"0/3", "4/3", "3", "1/", "a/b", "1/2/3", "1/1000001"}) {
    EXPECT_FALSE(read_shard(text)) << text;
  }
}

TEST(Shards, HoldEachScenarioOnce) {
  Numbers sizes(4);
  for (int number = 0; number < 400; ++number) {
    for (int index = 1; index <= 4; ++index) {
      sizes[index - 1] += belongs_to_shard(format("{}.retake.yaml", number), {index, 4}) ? 1 : 0;
    }
  }
  EXPECT_EQ(std::accumulate(sizes.begin(), sizes.end(), 0L), 400);
  EXPECT_GT(*std::min_element(sizes.begin(), sizes.end()), 70);
}

TEST(Timings, GiveANewScenarioTheMedianOfThoseSelected) {
  const Timings timings = {{"a", 10}, {"b", 20}, {"c", 900}, {"zero", 0}, {"gone", 5000}};
  EXPECT_EQ(expected_durations({"a", "b", "c", "new"}, timings), (Numbers{10, 20, 900, 20}));
  EXPECT_EQ(expected_durations({"zero", "new"}, timings), (Numbers{1, 1}));
}

TEST(Timings, BalanceShardsToWithinTheShortestScenarioOfTheFullestOne) {
  Numbers durations;
  for (std::int64_t i = 1; i <= 200; ++i) durations.push_back(i * i * 7919 % 1000 + 1);
  const Numbers shards = balanced_shards(durations, 7);
  Numbers loads(7);
  Numbers shortest(7, 1000);
  for (size_t i = 0; i < durations.size(); ++i) {
    loads.at(shards[i] - 1) += durations[i];
    shortest[shards[i] - 1] = std::min(shortest[shards[i] - 1], durations[i]);
  }
  const auto [least, most] = std::minmax_element(loads.begin(), loads.end());
  EXPECT_LE(*most - *least, shortest[most - loads.begin()]);
  EXPECT_EQ(balanced_shards({5, 9}, 1'000'000), (Numbers{2, 1}));
  EXPECT_EQ(longest_first({3, 8, 3, 9}), (std::vector<size_t>{3, 1, 0, 2}));
}

TEST(RealFolders, AreThoseOutsideTheRunsOwnRoot) {
  EXPECT_TRUE(
      real_folders_of(scenario_of(R"({"command": "x", "filesystem_roots": ["~/a", "b"]})"), false)
          .empty());
  EXPECT_EQ(real_folders_of(scenario_of(R"({"command": "x", "working_directory": "w"})"), false),
            std::vector<std::string>{"/nowhere.test/w"});
  EXPECT_TRUE(overlaps_any("/a/b", {"/x", "/a"}) && overlaps_any("/a", {"/a/b"}));
  EXPECT_FALSE(overlaps_any("/ab", {"/a"}));
}

TEST(FolderTurns, ExcludeWhatOverlapsAndNothingElse) {
  const ScratchFolder top;
  ASSERT_TRUE(make_folders(top / "a/b/c") && make_folders(top / "a/beside"));
  std::optional<FolderTurn> held = FolderTurn::try_to_take({top / "a/b", top / "a/b/c"});
  ASSERT_TRUE(held);
  for (const char* path : {"a", "a/b", "a/b/c", "a/b/not/yet"}) {
    EXPECT_FALSE(FolderTurn::try_to_take({top / path})) << path;
  }
  EXPECT_TRUE(FolderTurn::try_to_take({top / "a/beside", top / "a/not-yet"}));
  held = FolderTurn::try_to_take({top / "made/later"});
  EXPECT_TRUE(FolderTurn::try_to_take({top / "a"}));
  ASSERT_TRUE(make_folders(top / "made/later"));
  EXPECT_FALSE(FolderTurn::try_to_take({top / "made/later"}));
}

TEST(StoredPins, GiveWayToTheScenariosKeysAndToOutsideEffects) {
  const Pins stored{1, "2020-01-01T00:00:00Z"};
  EXPECT_EQ(pins_that_apply(scenario_of(R"({"command": "x"})"), stored), stored);
  EXPECT_EQ(pins_that_apply(scenario_of(R"({"command": "x", "random_seed": 2})"), stored),
            (Pins{.clock = stored.clock}));
  for (const char* key : {R"("network_access": "host")", R"("working_directory": "w")"}) {
    EXPECT_TRUE(
        pins_that_apply(scenario_of(format(R"({{"command": "x", {}}})", key)), stored).empty());
  }
}

TEST(StoredPins, AreInTheDocumentThatAContainerReads) {
  const Scenario pinned = with_pins(scenario_of(R"({"command": "x"})"), {3, "2021-02-03", 0});
  const Scenario inside = scenario_of(to_json(pinned.document));
  EXPECT_EQ(std::tie(inside.random_seed, inside.clock, inside.schedule),
            std::tie(pinned.random_seed, pinned.clock, pinned.schedule));
  EXPECT_EQ(inside.clock, 1'612'310'400'000'000'000);
}

TEST(PinsComment, ComesAndGoesWithoutOtherChanges) {
  const Pins pins{.random_seed = 1};
  const std::string comment = R"(<!-- retake: pins {"random_seed":1} -->)";
  const std::string block = "```console\r\n$ x\r\n" + comment + "\r\n```\r\n";
  for (const std::string head : {"", "\xEF\xBB\xBF", "---\r\ntitle: x\r\n---\r\n"}) {
    const TextTest plain = parse_text_test("a.md", head + block).value();
    EXPECT_TRUE(pins_of_text(plain, "a.md")->empty());
    const std::string text = with_pins_comment(plain, head + block, pins);
    EXPECT_EQ(text, format("{}{}\r\n{}", head, comment, block));
    const TextTest pinned = parse_text_test("a.md", text).value();
    EXPECT_EQ(pins_of_text(pinned, "a.md").value(), pins);
    EXPECT_EQ(with_pins_comment(pinned, text, {}), head + block);
  }
}

}  // namespace
}  // namespace retake::cli
