#include <gtest/gtest.h>

#include "base/text.h"
#include "report/diff_text.h"

namespace retake::report {
namespace {

std::vector<Line> lines_from(const std::string& text) {
  std::vector<Line> lines;
  for (std::string& line : split_lines(text)) lines.push_back({std::move(line)});
  return lines;
}

Screen screen_showing(std::string name, const std::string& text, TerminalSize size = {12, 6}) {
  Screen screen{std::move(name), size, {}, lines_from(text)};
  screen.cursor = {static_cast<int>(screen.lines.back().text.size()),
                   static_cast<int>(screen.lines.size()) - 1};
  screen.lines.resize(size.rows);
  return screen;
}

Capture showing(const std::string& transcript, std::vector<Screen> screens = {}) {
  return {.terminal = TerminalCapture{lines_from(transcript), std::move(screens)}};
}

Capture running(const std::vector<std::pair<std::string, std::string>>& lines) {
  Capture capture;
  for (const auto& [command, out] : lines)
    capture.commands.push_back({command, {.code = 0}, {split_lines(out), {}}});
  return capture;
}

std::string explained(const Capture& expected, const Capture& actual, bool color = false) {
  return diff_text(compare::compare(expected, actual), {.color = color});
}

TEST(Explanation, ShowsOneChangedWordOnceAndAsAScreen) {
  const auto selling = [](const std::string& drink) {
    const std::string text = "Menu\n1 " + drink;
    return showing(text, {screen_showing("menu", text), screen_showing("final", text)});
  };
  EXPECT_EQ(explained(selling("tea"), selling("coffee")),
            "terminal: screen menu\n"
            "┌────────────┐\n"
            "│Menu        │\n"
            "-1 tea       │\n"
            "+1 coffee    │ row 1\n"
            "┊ 4 empty rows┊\n"
            "└────────────┘\n"
            "\\ also in: transcript; screen final\n");
}

TEST(Explanation, KnowsAChangeThatScrolledOrWrapped) {
  const std::string scrolled =
      explained(showing("a\nb\nc\nd\ne\nf\ng", {screen_showing("s", "b\nc\nd\ne\nf\ng")}),
                showing("a\nb\nc\nd\ne\nnew\nf\ng", {screen_showing("s", "c\nd\ne\nnew\nf\ng")}));
  EXPECT_EQ(split(scrolled, '+').size(), 2U) << scrolled;
  const std::string wrapped =
      explained(showing("one two three", {screen_showing("s", "one two thre\ne")}),
                showing("once two three", {screen_showing("s", "once two thr\nee")}));
  EXPECT_TRUE(wrapped.ends_with("\\ also in: transcript\n")) << wrapped;
}

TEST(Explanation, HidesNoSecondCause) {
  const std::string text = explained(
      showing("tea", {screen_showing("a", "tea\nsaved"), screen_showing("b", "tea\nopen")}),
      showing("pie", {screen_showing("a", "pie\nERROR"), screen_showing("b", "pie\nshut")}));
  EXPECT_TRUE(contains(text, "+ERROR") && contains(text, "+shut")) << text;
  Capture moved = showing("", {screen_showing("a", "pie\nend")});
  moved.terminal->screens[0].cursor.column = 0;
  EXPECT_TRUE(contains(explained(showing("", {screen_showing("a", "tea\nend")}), moved),
                       "\\ cursor: column 3, row 1 → column 0, row 1"));
}

TEST(Explanation, ShowsAWideScreenAroundItsChange) {
  const auto ending_in = [](const char* word) {
    return showing("", {screen_showing("s", std::string(190, '.') + word, {200, 2})});
  };
  const std::string text = explained(ending_in("old"), ending_in("new"));
  EXPECT_TRUE(contains(text, "┐ from column 93\n") && contains(text, "..new│ row 0")) << text;
}

TEST(Explanation, PairsAnEditedLineWithWhatItWas) {
  EXPECT_EQ(explained(running({{"seq 3", "1\n2\n3\n"}}), running({{"seq 1 3", "1\n2\n3\n"}})),
            "terminal: command 1 `seq 1 3` was edited\n- seq 3\n+ seq 1 3\n");
  EXPECT_EQ(
      explained(running({{"seq 2", "1\n2\n"}}), running({{"true", ""}, {"seq 3", "1\n2\n3\n"}})),
      "terminal: command 2 `seq 3` was edited\n- seq 2\n+ seq 3\n"
      "terminal: command 2 `seq 3`: stdout\n@@ -1,2 +1,3 @@\n 1\n 2\n+3\n"
      "exit: command 1 `true`\n- none\n+ exit 0\n");
}

TEST(Explanation, MarksWordsAndKeepsRealColours) {
  EXPECT_TRUE(contains(explained(showing("a tea b"), showing("a pie b"), true),
                       "\x1b[32m+a \x1b[0m\x1b[32;7mpie\x1b[0m\x1b[32m b\x1b[0m\n"));
  Capture styled = showing("a tea b");
  styled.terminal->transcript[0].styles = {{2, 5, "bold blue"}, {6, 7, "hidden"}};
  const std::string text = explained(showing("a tea b"), styled, true);
  EXPECT_TRUE(contains(text, "a \x1b[0;1;34mtea\x1b[0m b\n")) << text;
  EXPECT_TRUE(contains(text, "styles of \"tea\": none → bold blue"));
  EXPECT_FALSE(contains(explained(showing("a"), showing("##[error]\x1b[2J"), true), "##["));
}

TEST(Explanation, NamesTheRequestWhoseBodyChanged) {
  const auto posting = [](const std::string& last) {
    return Capture{.protocol_events = {{.protocol = "http",
                                        .direction = "request",
                                        .method = "POST",
                                        .host = "api.test",
                                        .path = "/a",
                                        .data = "1\n2\n3\n4\n5\n" + last}}};
  };
  EXPECT_TRUE(contains(explained(posting("x"), posting("y")), "@@ http request POST api.test/a\n"));
}

TEST(Explanation, DoesNotClaimThatWhatWasNeverReachedChanged) {
  Capture whole =
      showing("Hi\nName:\nBye", {screen_showing("a", "Hi"), screen_showing("b", "Bye")});
  whole.exit.code = 0;
  whole.filesystem_effects = {{"saved.txt", std::nullopt, FileState()}};
  Capture stopped = showing("Ho\nName:", {screen_showing("a", "Ho")});
  stopped.exit.reason = ExitReason::kStepFailed;
  const std::string text = explained(whole, stopped);
  EXPECT_TRUE(contains(text, "+Ho") && !contains(text, "Bye") && !contains(text, "created"))
      << text;
  EXPECT_TRUE(
      text.ends_with("not reached, so not compared: terminal: screen b; exit: code; "
                     "exit: reason; filesystem: saved.txt\n"))
      << text;
  EXPECT_EQ(compare::compare(whole, stopped).status(), Status::kFailed);
}

}  // namespace
}  // namespace retake::report
