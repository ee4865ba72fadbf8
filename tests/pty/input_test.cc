#include "pty/input.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "pty/emulator.h"
#include "pty/pty.h"

namespace retake::pty {
namespace {

Modes modes_after(std::string_view output) {
  Emulator emulator(TerminalSize{});
  emulator.write(output);
  return emulator.modes();
}

TEST(Keys, FollowTheModesThatTheTargetSet) {
  const std::tuple<const char*, Key, std::string> cases[] = {
      {"", {"Down"}, "\033[B"},
      {"\033[?1h", {"Down"}, "\033OB"},
      {"\033[?1h", {.name = "Left", .ctrl = true}, "\033[1;5D"},
      {"", {"F1"}, "\033OP"},
      {"", {.name = "F5", .shift = true}, "\033[15;2~"},
      {"", {.name = "Tab", .shift = true}, "\033[Z"},
      {"", {.name = "c", .ctrl = true}, "\003"},
      {"", {.name = "Space", .ctrl = true}, std::string(1, '\0')},
      {"", {.name = "é", .alt = true}, "\033é"},
      {"", {.name = "a", .shift = true}, "A"},
      {"", {"Backspace"}, "\177"},
      {"\033[20h", {"Enter"}, "\r\n"},
      {"\033[>4;2m", {.name = "c", .ctrl = true}, "\033[27;5;99~"},
      {"\033[>4;2m\033[>4;m", {.name = "c", .ctrl = true}, "\003"},
      {"\033[>1u", {"Escape"}, "\033[27u"},
      {"\033[>1u", {"Enter"}, "\r"},
      {"\033[>1u", {.name = "c", .ctrl = true}, "\033[99;5u"},
      {"\033[>1u\033[?1049h", {"Escape"}, "\033"},
      {"\033[>11u", {"A"}, "\033[97;2u\033[97;2:3u"}};
  for (const auto& [setup, key, bytes] : cases) {
    EXPECT_EQ(encode_key(key, modes_after(setup)).value(), bytes) << key.name;
  }
  EXPECT_FALSE(encode_key({"Nothing"}, {}));
}

TEST(Paste, IsBracketedWhereAskedAndCannotEndEarly) {
  EXPECT_EQ(encode_paste("a\nb", {}).value(), "a\rb");
  EXPECT_EQ(encode_paste("a\033[20\033[201~1~b", modes_after("\033[?2004h")).value(),
            "\033[200~ab\033[201~");
}

TEST(Mouse, UsesTheProtocolThatWasTurnedOn) {
  const auto click = [](const char* setup, Position at) {
    return encode_click(at, modes_after(setup));
  };
  EXPECT_FALSE(click("\033[?1006h", {}));
  EXPECT_EQ(click("\033[?9h", {1, 2}).value(), "\033[M \"#");
  EXPECT_EQ(click("\033[?1000h", {1, 2}).value(), "\033[M \"#\033[M#\"#");
  EXPECT_FALSE(click("\033[?1000h", {300, 2}));
  EXPECT_EQ(click("\033[?1002;1006h", {300, 2}).value(), "\033[<0;301;3M\033[<0;301;3m");
  EXPECT_EQ(encode_scroll(-2, {}, modes_after("\033[?1000;1006h")).value(),
            "\033[<64;1;1M\033[<64;1;1M");
  EXPECT_EQ(encode_scroll(1, {}, modes_after("\033[?1007;1049h")).value(), "\033[B");
  EXPECT_FALSE(encode_scroll(1, {}, {}));
}

TEST(RealPty, HasItsSizeAndReportsWhatWasChanged) {
  Result<Pty> pty = Pty::adopt(Fd(open("/dev/ptmx", O_RDWR | O_NOCTTY)), {100, 30});
  ASSERT_TRUE(pty) << pty.error().message;
  EXPECT_EQ(pty->slave_path(), ttyname(pty->slave()));
  winsize window{};
  ASSERT_EQ(ioctl(pty->slave(), TIOCGWINSZ, &window), 0);
  EXPECT_EQ(window.ws_col, 100);
  EXPECT_TRUE(pty->line_state().changes().empty());

  termios settings{};
  ASSERT_EQ(tcgetattr(pty->slave(), &settings), 0);
  settings.c_lflag &= ~(ICANON | ECHO);
  ASSERT_EQ(tcsetattr(pty->slave(), TCSANOW, &settings), 0);
  EXPECT_EQ(pty->line_state().changes(), (std::vector<std::string>{"raw mode", "echo off"}));
}

}  // namespace
}  // namespace retake::pty
