#include <gtest/gtest.h>

#include "base/text.h"
#include "cli/import/tape.h"
#include "cli/mcp/call_limits.h"
#include "cli/parser.h"

namespace retake::cli {
namespace {

using Words = std::vector<std::string>;

Result<Arguments> parsed(Words words) {
  return parse_arguments({.most_operands = 2,
                          .flags = {{.name = "--jobs", .value = "N", .letter = 'j'},
                                    {.name = "--tag", .value = "TAG", .repeatable = true},
                                    {.name = "--mode", .value = "MODE", .choices = {"on", "off"}}}},
                         std::move(words));
}

TEST(Parser, TakesFlagsInEachFormAndAmongOperands) {
  const Arguments arguments =
      parsed({"a", "-j4", "--tag=x", "b", "--tag", "y", "--mode", "OFF"}).value();
  EXPECT_EQ(arguments.operands, (Words{"a", "b"}));
  EXPECT_EQ(arguments.values("--tag"), (Words{"x", "y"}));
  EXPECT_EQ(arguments.value("--mode"), "off");
  EXPECT_EQ(arguments.integer("--jobs", 1, 4).value(), 4);
  EXPECT_FALSE(arguments.integer("--jobs", 1, 3));
}

TEST(Parser, RefusesWhatDoesNotFit) {
  for (const Words& words : std::vector<Words>{
           {"--job", "1"}, {"-j1", "-j2"}, {"--mode", "auto"}, {"--tag"}, {"a", "b", "c"}}) {
    const Result<Arguments> arguments = parsed(words);
    ASSERT_FALSE(arguments) << join(words, " ");
    EXPECT_EQ(arguments.error().status, Status::kBadInput);
  }
}

TEST(CallLimits, CountRunsInAMovingMinuteAndRefuseACallWhole) {
  Policy policy;
  policy.max_runs_per_minute = 3;
  policy.max_total_runs = 5;
  mcp::CallLimits limits({&policy});
  EXPECT_TRUE(limits.admit(2, 0, 100 * kSecond, 0));
  EXPECT_FALSE(limits.admit(2, 0, 110 * kSecond, 0));
  EXPECT_TRUE(limits.admit(1, 0, 159 * kSecond, 0));
  EXPECT_FALSE(limits.admit(1, 0, 159 * kSecond, 0));
  EXPECT_TRUE(limits.admit(2, 0, 161 * kSecond, 0));
  EXPECT_FALSE(limits.admit(1, 0, 9000 * kSecond, 0));
}

TEST(Tape, GivesCommandsWithTheirPlaces) {
  const auto commands = parse_tape("# note\nType@10ms \"ls\" Enter 2\n", "a.tape").value();
  ASSERT_EQ(commands.size(), 2U);
  EXPECT_EQ(commands[0].text, "ls");
  EXPECT_EQ(std::tie(commands[1].name, commands[1].count, commands[1].place.line),
            std::tuple("Enter", 2, 2));
  EXPECT_TRUE(parse_tape("\nJump 2", "a.tape").error().message.starts_with("a.tape:2:"));
}

}  // namespace
}  // namespace retake::cli
