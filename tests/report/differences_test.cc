#include <gtest/gtest.h>

#include "base/text.h"
#include "report/diff_text.h"
#include "report/flakiness.h"

namespace retake::report {
namespace {

Capture with_stdout(const std::string& text) { return {.streams = Streams{split_lines(text), {}}}; }

std::string stdout_diff(const std::string& expected, const std::string& actual) {
  return diff_text(compare::compare(with_stdout(expected), with_stdout(actual)));
}

std::vector<SuggestedFix> fixes_between(const Capture& a, const Capture& b) {
  return find_variation({&a, &b}).fixes;
}

std::string proposed_for(const std::string& a, const std::string& b) {
  std::vector<std::string> values;
  for (const SuggestedFix& fix : fixes_between(with_stdout(a), with_stdout(b))) {
    values.push_back(fix.value);
  }
  return join(values, " and ");
}

TEST(DiffText, IsAUnifiedDiff) {
  EXPECT_EQ(stdout_diff("a\nb\nc\n", "a\nB\nc\n"),
            "terminal: stdout\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n");
  EXPECT_EQ(stdout_diff("a\n", "a\n"), "");
}

TEST(DiffText, ShowsWhatTheEyeWouldMiss) {
  EXPECT_TRUE(contains(stdout_diff("a\n", "a\r\n"), "+a\\r\n"));
  EXPECT_TRUE(contains(stdout_diff("a\n", "a  \n"), "+a··\n"));
  EXPECT_TRUE(contains(stdout_diff("a b\n", "a\u00a0b\n"), "+a\\u00a0b\n"));
  EXPECT_TRUE(contains(stdout_diff("a\n", "a"), "+a\n\\ no final newline\n"));
  EXPECT_TRUE(contains(stdout_diff("\t\n", "\\t\n"), "-\\t\n+\\\\t\n"));
  const Capture plain{.terminal = TerminalCapture{{{"no", {}}}}};
  const Capture red{.terminal = TerminalCapture{{{"no", {{0, 2, "red"}}}}}};
  EXPECT_TRUE(contains(diff_text(compare::compare(plain, red)),
                       "-no\n+no\n\\ styles of \"no\": none → red\n"));
}

TEST(DiffText, KeepsCapturedTextFromActing) {
  const std::string text = stdout_diff("::error::x\n", "::error::x\n\x1b[2J##[error]\n");
  EXPECT_FALSE(contains(text, "\x1b") || contains(text, " ::") || contains(text, "##["));
}

TEST(DiffText, IsBoundedAndStillShowsEachSideAndDimension) {
  std::string lines[2];
  for (int i = 0; i < 5000; ++i) {
    for (const int side : {0, 1}) lines[side] += format("{} {}\n", side, i);
  }
  Capture actual = with_stdout(lines[1]);
  actual.exit.code = 3;
  const std::string text = diff_text(compare::compare(with_stdout(lines[0]), actual));
  EXPECT_LT(split(text, '\n').size(), 420U);
  EXPECT_TRUE(contains(text, "-0 0\n") && contains(text, "+1 0\n") && contains(text, "exit: code"));
  const std::string wide(100000, 'x');
  const std::string clipped = stdout_diff(wide + "old" + wide, wide + "new" + wide);
  EXPECT_TRUE(clipped.size() < 1000 && contains(clipped, "old") && contains(clipped, "new"));
}

TEST(Variation, ProposesTheNarrowestPresetOrPattern) {
  EXPECT_EQ(proposed_for("at 12:00:01 in 5ms", "at 12:00:02 in 17ms"), "timestamp and duration");
  EXPECT_EQ(proposed_for("3 jobs, seed=17", "3 jobs, seed=204"), R"(seed=\d+)");
  EXPECT_EQ(proposed_for("1712", "1839"), R"(^\d+$)");
  EXPECT_EQ(proposed_for("[main 3fa9c01] x", "[main b7710de] x"), "main [0-9a-f]{7}");
  EXPECT_EQ(proposed_for("/tmp/tmp.Ab3dEf/x", "/tmp/tmp.q9ZzKl/x"), R"(tmp\.[0-9A-Za-z]{6})");
  EXPECT_EQ(proposed_for("1 2", "3 4"), R"(^\d+  and <number> \d+)");
  EXPECT_EQ(proposed_for("result: heads", "result: tails"), "");
}

TEST(Variation, ProposesRulesForFilesHeadersAndOrder) {
  const auto making = [](const std::string& path, const std::string& hash) {
    return Capture{.filesystem_effects = {{path, std::nullopt, FileState{.sha256 = hash}}}};
  };
  using Kind = SuggestedFix::Kind;
  EXPECT_EQ(fixes_between(making("log/run-17.txt", ""), making("log/run-42.txt", "")),
            (std::vector<SuggestedFix>{{Kind::kIgnore, "log/run-*.txt"}}));
  EXPECT_EQ(fixes_between(making("a.db", "1"), making("a.db", "2")),
            (std::vector<SuggestedFix>{{Kind::kNamesOnly, "/a.db"}}));
  const ProtocolEvent one{.headers = {{"x-nonce", "a"}}};
  const ProtocolEvent two{.headers = {{"x-nonce", "b"}}};
  EXPECT_EQ(fixes_between({.protocol_events = {one}}, {.protocol_events = {two}}),
            (std::vector<SuggestedFix>{{Kind::kHeader, "x-nonce"}}));
  EXPECT_EQ(fixes_between({.protocol_events = {one, two}}, {.protocol_events = {two, one}}),
            (std::vector<SuggestedFix>{{Kind::kUnordered, "protocol"}}));
}

}  // namespace
}  // namespace retake::report
