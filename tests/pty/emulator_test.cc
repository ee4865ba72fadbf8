#include "pty/emulator.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/os/files.h"
#include "base/text.h"
#include "pty/playback.h"
#include "pty/style.h"
#include "pty/width.h"
#include "schemas/scenario.h"

namespace retake::pty {
namespace {

using Texts = std::vector<std::string>;

Emulator drawn(std::string_view output, TerminalSize size = {10, 4}) {
  Emulator emulator(size);
  emulator.write(output);
  return emulator;
}

Texts texts_of(const std::vector<Line>& lines) {
  Texts texts;
  for (const Line& line : lines) texts.push_back(line.text);
  return texts;
}

/// The rows, with "|" between them.
std::string rows_of(const Emulator& emulator) {
  return join(texts_of(emulator.visible_screen().lines), "|");
}

std::string rows_after(std::string_view output, TerminalSize size = {10, 4}) {
  return rows_of(drawn(output, size));
}

std::string styles_after(std::string_view output) {
  Texts spans;
  const Line line = drawn(output, {40, 4}).transcript().front();
  for (const StyleSpan& span : line.styles) {
    spans.push_back(format("{}-{} {}", span.begin, span.end, span.style));
  }
  return join(spans, "; ");
}

TEST(Transcript, JoinsWrappedRowsAndReachesTheCursor) {
  EXPECT_EQ(texts_of(drawn("0123456789abc  \r\n0123456789\r\nx\r\n\r\n").transcript()),
            (Texts{"0123456789abc", "0123456789", "x", "", ""}));
  EXPECT_EQ(texts_of(drawn("a\r\nb\r\nc\033[H").transcript()), (Texts{"a", "b", "c"}));
  EXPECT_EQ(texts_of(drawn("").transcript()), Texts{""});
}

TEST(Transcript, IsTheSameAtEveryWidth) {
  const std::string output = "a \033[1mbold line\033[m 日本語 with   blanks e\u0301\r\nnext\r\n";
  for (int columns = 1; columns < 40; ++columns) {
    EXPECT_EQ(drawn(output, {columns, 2}).transcript(), drawn(output, {80, 24}).transcript())
        << columns;
  }
}

TEST(Transcript, LosesWhatClearErases) {
  const std::string six = "1\r\n2\r\n3\r\n4\r\n5\r\n6";
  EXPECT_EQ(texts_of(drawn(six + "\033[H\033[2Jnew").transcript()), (Texts{"1", "2", "new"}));
  EXPECT_EQ(texts_of(drawn(six + "\033[H\033[2J\033[3Jnew").transcript()), Texts{"new"});
  EXPECT_EQ(texts_of(drawn("0123456789ab\r\n\n\n\033[H\033[2Jnew").transcript()),
            (Texts{"0123456789", "new"}));
}

TEST(Transcript, KeepsTextThroughShrinkingAndGrowing) {
  Emulator emulator = drawn("0123456789ab\r\nabcdefgh\r\n$ ");
  const std::vector<Line> before = emulator.transcript();
  emulator.resize({4, 2});
  EXPECT_EQ(rows_of(emulator), "abcd|$");
  EXPECT_EQ(emulator.transcript(), before);
  emulator.resize({30, 6});
  EXPECT_EQ(emulator.transcript(), before);
  emulator.write("x");
  EXPECT_EQ(emulator.transcript().back().text, "$ x");
}

TEST(Transcript, KeepsBytesThatAreNotUtf8) {
  Emulator emulator = drawn("\xe2\x80", {40, 2});
  emulator.write("\x94\xff\xfe\xed\xa0\x80\xc3(\xf0\x9f");
  emulator.finish();
  EXPECT_EQ(emulator.transcript()[0].text, "—\xff\xfe\xed\xa0\x80\xc3(\xf0\x9f");
}

TEST(AlternateScreen, IsKeptAsItWasLeftAndStaysOutOfTheTranscript) {
  EXPECT_FALSE(drawn("x").last_alternate_screen());
  for (const char* mode : {"1047", "1049"}) {
    Emulator emulator = drawn(format("a\r\n\033[?{0}h\033[Hmenu\033[?{0}l", mode));
    emulator.resize({3, 3});
    const Screen last = emulator.last_alternate_screen()->screen;
    EXPECT_EQ(texts_of(last.lines), (Texts{"menu", "", "", ""}));
    EXPECT_EQ(last.cursor, (Position{4, 0}));
    EXPECT_EQ(emulator.transcript()[0].text, "a");
    emulator.write(format("\033[?{}h", mode));
    EXPECT_EQ(rows_of(emulator), "||");
  }
}

TEST(Screen, TellsWhichRowsWrapAndWhatLedIn) {
  const RawScreen raw = drawn("abcdefg ij", {4, 2}).screen();
  EXPECT_EQ(raw.lead_in, "abcd");
  EXPECT_EQ(texts_of(raw.screen.lines), (Texts{"efg ", "ij"}));
  EXPECT_EQ(raw.wraps, (std::vector<bool>{true, false}));
}

TEST(Characters, TakeTheirWidthFromOurTable) {
  EXPECT_EQ(text_width("a日\U0001F970e\u0301\u200d\xff"), 7);
  EXPECT_EQ(rows_after("日本語\033[7G[OK]"), "日本語[OK]|||");
  EXPECT_EQ(rows_after("123456789日"), "123456789|日||");
  EXPECT_EQ(rows_after("日本語\033[2Gx\033[5Gy"), " x本y|||");
  EXPECT_EQ(rows_after("日本\033[2G\033[P"), " 本|||");
  EXPECT_EQ(rows_after("123456789e\u0301日\u0301"), "123456789e\u0301|日\u0301||");
  EXPECT_EQ(rows_after("a\u0090b\u009b1m\033[6Gx"), "a\u0090b\u009b1m x|||");
  EXPECT_EQ(rows_after("\033(0lqk\033(Bq\033)0\016x\017x"), "┌─┐q│x|||");
}

TEST(Styles, AreWordsInAFixedOrder) {
  EXPECT_EQ(styles_after("\033[31;1merror\033[m: no"), "0-5 bold red");
  EXPECT_EQ(styles_after("\033[2;3;91;48;5;208mx"), "0-1 faint italic bright-red on-color-208");
  EXPECT_EQ(styles_after("\033[4:3;38:2::1:2:3;58:5:4mx\033[24mx"),
            "0-1 curly-underline #010203 underline-blue; 1-2 #010203");
  EXPECT_EQ(styles_after("\033[1;4;38;2;1;2;3;48;2;4;5;6;58;2;7;8;9;9mx"),
            "0-1 bold strike underline #010203 on-#040506 underline-#070809");
  EXPECT_EQ(styles_after("\033]8;id=7;http://a.test/a b;c\033\\a \033[mb\033]8;;\ac"),
            "0-3 link=http://a.test/a%20b%3Bc");
  EXPECT_EQ(styles_after("\033[>4;2mx"), "");
}

TEST(Styles, ReadBackFromTheirWords) {
  const std::string words =
      "bold reverse dotted-underline bright-cyan on-#0a0b0c underline-color-99";
  EXPECT_EQ(style_words(parse_style_words(words + " link=x")), words);
}

TEST(Styles, AreEqualWhereTheyLookEqual) {
  const auto same = [](const char* a, const char* b) {
    return drawn(a).transcript() == drawn(b).transcript();
  };
  EXPECT_TRUE(same("\033[1;31ma b  ", "\033[1;31ma\033[m \033[38;5;1;1mb"));
  EXPECT_TRUE(same("\033[44m\033[K", "\033[32;44m          "));
  EXPECT_TRUE(same("a\tb", "a       b"));
  EXPECT_FALSE(same("\033[4ma b", "\033[4ma\033[m \033[4mb"));
  EXPECT_FALSE(same("a\033[7m ", "a"));
}

TEST(Editing, FollowsXterm) {
  const std::string full = "aaaa\r\nbbbb\r\ncccc\r\ndddd";
  const std::pair<const char*, const char*> cases[] = {
      {"\033[2;2H\033[L", "aaaa||bbbb|cccc"},
      {"\033[2;2H\033[Mx", "aaaa|xccc|dddd|"},
      {"\033[2;3r\033[4;1H\033[L\033[P", "aaaa|bbbb|cccc|ddd"},
      {"\033[2;3r\033[3;1H\033[9Ax\033[9By", "aaaa|xbbb|cycc|dddd"},
      {"\033[2;3r\033[2;1H\033[9ex", "aaaa|bbbb|cccc|xddd"},
      {"\033[2;3r\033[?6h\033[9;2Hx\033[Hy", "aaaa|ybbb|cxcc|dddd"},
      {"\033[2;3r\033[2;1H\033M", "aaaa||bbbb|dddd"},
      {"\033[2;2H\033[2X\033[3;3H\033[1K", "aaaa|b  b|   c|dddd"},
      {"\033[2;2H\033[1J", "|  bb|cccc|dddd"},
      {"\033[H\033[4hxy", "xyaaaa|bbbb|cccc|dddd"},
      {"\033[?69h\033[2;3s\033[S", "abba|bccb|cddc|d  d"},
      {"\033[?69h\033[2;3s\033[1;2Hxyz", "axya|bzbb|cccc|dddd"},
      {"\033[?69h\033[2;3s\033[?6h\033[2Gx", "aaxa|bbbb|cccc|dddd"},
      {"\033[2;3r\033[2;2H\033[2'}", "aaaa|b  bbb|c  ccc|dddd"},
      {"\033[3 @", "a|b|c|d"},
      {"\033[H\0336", " aaaa| bbbb| cccc| dddd"},
      {"\033[?45h\033[2;1H\b\bx", "aaaa    x|bbbb|cccc|dddd"},
      {"\033[3g\033[1;7H\033H\r\tx\ty", "aaaa  x  y|bbbb|cccc|dddd"},
      {"\033[H\033[1\"qx\033[0\"q\033[?2J", "x|||"},
      {"\033[2;2H\0337\033[H\0338x\033[2b", "aaaa|bxxx|cccc|dddd"},
      {"\033_payload\033\\\033P1q#\033\\\033^x\033\\!", "aaaa|bbbb|cccc|dddd!"},
      {"\033c!", "!|||"}};
  for (const auto& [sequence, rows] : cases) {
    EXPECT_EQ(rows_after(full + sequence), rows) << printable(sequence);
  }
}

TEST(Queries, AreAnsweredHoweverTheyAreSplit) {
  const std::pair<std::string_view, const char*> cases[] = {
      {"日\033[6n", "\033[1;3R"},
      {"\033[3;9r\033[?6h\n\033[?6n", "\033[?2;1R"},
      {"\033[5n", "\033[0n"},
      {"\033[c\033Z", "\033[?62;22c\033[?62;22c"},
      {"\033[>c", "\033[>0;100;0c"},
      {"\033[>0q", "\033P>|retake\033\\"},
      {"\033[?25;2004h\033[?2004$p\033[?2026$p\033[?77$p\033[4$p",
       "\033[?2004;1$y\033[?2026;2$y\033[?77;0$y\033[4;2$y"},
      {"\033[18t\033[14t", "\033[8;24;80t\033[4;384;640t"},
      {"\033]11;?\a", "\033]11;rgb:1010/2020/3030\a"},
      {"\033]10;?\033\\", "\033]10;rgb:ffff/ffff/ffff\033\\"},
      {"\033]4;1;?;2;#010203;2;?\a", "\033]4;1;rgb:cdcd/0000/0000\a\033]4;2;rgb:0101/0202/0303\a"},
      {"\033[?u\033[>5u\033[?u\033[<u\033[?u", "\033[?0u\033[?5u\033[?0u"},
      {"\033P+q436f;7a7a\033\\", "\033P1+r436f=323536\033\\\033P0+r7a7a\033\\"},
      {"\033[1;48;2;1;2;3m\033P$qm\033\\", "\033P1$r0;1;48:2::1:2:3m\033\\"},
      {"\033]2;secret\a\033[21t\033]52;c;?\a\033[?62;22c", ""}};
  for (const auto& [query, answer] : cases) {
    Emulator emulator(TerminalSettings{.background = 0x102030});
    for (const char byte : query) emulator.write({&byte, 1});
    EXPECT_EQ(emulator.take_replies(), answer) << printable(query);
    EXPECT_EQ(emulator.take_replies(), "");
  }
}

TEST(State, ListsOnlyWhatWasLeftChanged) {
  EXPECT_EQ(
      drawn("\033[?25l\033[?1000;1049h\033[31m\033]0;a;b\a").state(),
      (Texts{"alternate screen", "cursor hidden", "mouse reporting", "style: red", "title: a;b"}));
  EXPECT_EQ(drawn("\033[22t\033]2;x\a\033[?25l\033[?25h\033[23t").state(), Texts{});
  EXPECT_TRUE(drawn("\033[?2026h").in_synchronized_update());
  EXPECT_FALSE(drawn("\033[?2026h\033[?2026l").in_synchronized_update());
}

TEST(RecentText, HoldsWhatScrolledSinceTheInputAndMarksTheEcho) {
  Emulator emulator = drawn("old\r\n\r\n", {6, 2});
  emulator.mark_input();
  emulator.write("hi\r\n", Origin::kEcho);
  emulator.write("gone\r\nYour name: ");
  EXPECT_EQ(emulator.recent_text(false).text, "Your name: ");
  const RecentText recent = emulator.recent_text(true);
  EXPECT_EQ(recent.text, "\nhi\ngone\nYour name: ");
  ASSERT_EQ(recent.echoed.size(), recent.text.size());
  EXPECT_TRUE(recent.echoed[1] && recent.echoed[2]);
  EXPECT_FALSE(recent.echoed[4]);
  EXPECT_TRUE(emulator.transcript()[2].styles.empty());
  emulator.forget_scrolled(3);
  EXPECT_EQ(emulator.recent_text(true).text, "ne\nYour name: ");
}

TEST(Find, CountsCellsAndFollowsWraps) {
  const Emulator emulator = drawn("x\r\n日本語 [Cancel]");
  EXPECT_EQ(emulator.find("[Cancel]"), (Position{7, 1}));
  EXPECT_FALSE(emulator.find("OK"));
}

TEST(Playback, DrawsFramesWithTheirResizes) {
  const TerminalCapture terminal = render_frames(
      {.frames = {{0, Frame::Stream::kStdout, "a\nb"},
                  {1, Frame::Stream::kResize, "5x2"},
                  {2, Frame::Stream::kTerminal, "\033[?1049h\033[Hmenu\033[?1049l"}}});
  EXPECT_EQ(texts_of(terminal.transcript), (Texts{"a", "b"}));
  ASSERT_EQ(terminal.screens.size(), 1U);
  EXPECT_EQ(texts_of(terminal.screens[0].lines), (Texts{"menu", ""}));
}

TEST(XtermCorpus, ScreensMatch) {
  const char* const chosen = std::getenv("RETAKE_CORPUS");
  const std::string folder = format("{}/xterm-screens", chosen ? chosen : "../shared/corpus");
  const auto names = list_folder(folder);
  if (!names) GTEST_SKIP() << "the corpus is not beside the checkout; set RETAKE_CORPUS";
  int compared = 0;
  for (const std::string& name : *names) {
    if (!name.ends_with(".in")) continue;
    const std::string stem = format("{}/{}", folder, name.substr(0, name.size() - 3));
    const Emulator emulator = drawn(replace_all(*read_file(stem + ".in"), "\n", "\r\n"), {80, 25});
    Texts expected = split_lines(*read_file(stem + ".text"));
    expected.resize(25);
    Texts actual = texts_of(emulator.visible_screen().lines);
    for (Texts* rows : {&expected, &actual}) {
      for (std::string& row : *rows) row.erase(row.find_last_not_of(' ') + 1);
    }
    EXPECT_EQ(join(actual, "\n"), join(expected, "\n")) << name;
    ++compared;
  }
  EXPECT_GT(compared, 0);
}

}  // namespace
}  // namespace retake::pty
