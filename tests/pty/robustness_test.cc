#include <gtest/gtest.h>

#include <random>

#include "base/format.h"
#include "base/sha256.h"
#include "base/text.h"
#include "pty/emulator.h"
#include "schemas/steps.h"

namespace retake::pty {
namespace {

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string first_line_after(std::string_view output, TerminalSize size = {}) {
  Emulator emulator(size);
  emulator.write(output);
  return emulator.transcript()[0].text;
}

TEST(WhatBreaksLibvterm, ManyParameters) {
  Emulator emulator(TerminalSize{});
  emulator.write("\033[" + repeated("1;", 40) + "31mx\033[" + repeated("1;", 100'000) + "H");
  EXPECT_EQ(emulator.transcript()[0].styles.at(0).style, "bold red");
  EXPECT_EQ(emulator.cursor(), Position{});
}

TEST(WhatBreaksLibvterm, AWideCharacterAtOneColumn) {
  EXPECT_EQ(first_line_after("日本x", {1, 1}), "日本x");
}

TEST(WhatBreaksLibvterm, ShrinkingUnderAScrollRegionAndASavedCursor) {
  Emulator emulator(TerminalSize{});
  emulator.write("\033[?69h\033[40;70s\033[10;20r\033[20;70H\033[S\0337\033[H");
  emulator.resize({5, 3});
  emulator.write("\0338x\033[L\033[S\033[T\n\n");
  EXPECT_EQ(emulator.cursor(), (Position{0, 2}));
}

TEST(WhatBreaksLibvterm, RepeatWithNothingBeforeIt) {
  EXPECT_EQ(first_line_after("\033[5bx"), "x");
}

TEST(WhatBreaksLibvterm, OneHugeWrite) {
  const std::string output(4 << 20, 'x');
  EXPECT_TRUE(first_line_after(output) == output);
}

TEST(WhatBreaksLibvterm, ResizingAmidWrappedText) {
  Emulator emulator(TerminalSize{});
  emulator.write(repeated("wrapped ", 500));
  for (const int side : {1, 1000, 2, 80}) emulator.resize({side, side});
  EXPECT_EQ(emulator.transcript()[0].text + " ", repeated("wrapped ", 500));
}

TEST(Bounds, HugeCountsAndEndlessStringsAreCheap) {
  for (const char final : std::string_view("@ABCDEFGHILMPSTXZ`ade")) {
    EXPECT_TRUE(contains(first_line_after(format("\033[99999999999{}\033[3J\033[Hx", final)), "x"));
  }
  EXPECT_EQ(first_line_after("\033]2;" + std::string(100'000, 't') + "\ax"), "x");
  EXPECT_LT(first_line_after("e" + repeated("\u0301", 10'000)).size(), 100U);
}

TEST(Bounds, OutputThatMultipliesItselfIsTruncated) {
  Emulator emulator(TerminalSize{1, 1000});
  emulator.write(repeated("\n", 2000));
  EXPECT_FALSE(emulator.truncated());
  emulator.write(repeated("\033[1000S", 600));
  EXPECT_TRUE(emulator.truncated());
  EXPECT_LT(emulator.transcript().size(), 600'000U);
}

TEST(Bounds, RepliesThatNobodyTakesStopGrowing) {
  Emulator emulator(TerminalSize{});
  emulator.write(repeated("\033[=c", 100'000));
  EXPECT_LT(emulator.take_replies().size(), 1'100'000U);
}

/// Output that reaches every part of the terminal. It uses the engine's own numbers, which the
/// standard fixes, and no distribution.
class RandomOutput {
 public:
  explicit RandomOutput(unsigned seed) : engine_(seed) {}
  unsigned below(size_t limit) { return engine_() % limit; }
  TerminalSize size() { return {static_cast<int>(1 + below(12)), static_cast<int>(1 + below(6))}; }

  std::string next(int tokens) {
    std::string output;
    while (tokens-- > 0) output += token();
    return output;
  }

 private:
  std::string pick(std::string_view choices) {
    const auto parts = split(choices, '|');
    return std::string(parts[below(parts.size())]);
  }
  std::string token() {
    std::string text = "\033[";
    switch (below(10)) {
      case 0:
      case 1:
        return pick("a|word |a long run of text|日|本語|e\u0301|\u0301|\U0001F970|\xff|\xe2\x80");
      case 2: return pick("\r|\n|\r\n|\b|\t|\016|\017|\030|\033");
      case 3:
        return "\033" + pick("7|8|6|9|D|E|M|H|#8|(0|(B|)0|N|]2;t\a|]8;;u\033\\|]11;?\a|P$qr\033\\");
      case 4: text += "?" + pick("6|7|45|47|69|69|1047|1049"); return text + pick("h|l");
      case 5: return text + pick("m|1;31m|44m|7m|4:3m|4h|4l|!p|6n|1\"q|?J|?1K|3J");
      default:
        text += pick("|0|1|2|3|5|9|300");
        if (below(3) == 0) text += ";" + pick("|1|2|4|7|99999");
        return text + pick("@|A|B|C|D|E|F|G|H|I|J|K|L|M|P|S|T|X|Z|`|a|b|d|e|g|r|s|u|'}|'~| @| A");
    }
  }
  std::mt19937 engine_;
};

std::string everything_of(Emulator& emulator) {
  const RawScreen raw = emulator.screen();
  std::string all =
      format("{} {} {}\n", emulator.cursor().column, emulator.cursor().row, raw.lead_in);
  for (const std::vector<Line>& lines : {emulator.transcript(), raw.screen.lines}) {
    for (const Line& line : lines) {
      all += line.text + "\n";
      for (const StyleSpan& span : line.styles) {
        EXPECT_TRUE(span.begin < span.end && span.end <= line.text.size());
        all += format("{}-{} {}\n", span.begin, span.end, span.style);
      }
    }
  }
  return all + emulator.take_replies() + join(emulator.state(), ",") +
         emulator.recent_text(true).text;
}

std::string history_of(const Emulator& emulator) {
  std::string all = emulator.drawn() + join(emulator.requests(), "\n");
  const std::vector<Line> transcript = emulator.transcript();
  for (const Line& line : emulator.erased(emulator.joined_transcript())) all += line.text + "\n";
  for (const auto& [line, text] : emulator.written()) {
    EXPECT_LT(line, transcript.size());
    all += format("{} {}\n", line, text);
  }
  return all;
}

TEST(AnyOutput, GivesTheSameResultWhereverItIsSplitAndOnEveryLibvterm) {
  std::string results;
  for (unsigned seed = 0; seed < 400; ++seed) {
    RandomOutput random(seed);
    const TerminalSize first_size = random.size();
    Emulator whole({.size = first_size}, {.all_drawn = true});
    Emulator pieces({.size = first_size}, {.all_drawn = true});
    for (int round = 0; round < 4; ++round) {
      const std::string output = random.next(40);
      whole.write(output);
      for (size_t at = 0, length = 0; at < output.size(); at += length) {
        length = 1 + random.below(6);
        pieces.write(std::string_view(output).substr(at, length));
      }
      const std::string result = everything_of(whole);
      ASSERT_EQ(everything_of(pieces), result) << "seed " << seed << ": " << printable(output);
      ASSERT_EQ(history_of(pieces), history_of(whole)) << "seed " << seed;
      ASSERT_LT(whole.cursor().column, whole.size().columns);
      ASSERT_LT(whole.cursor().row, whole.size().rows);
      results += result;
      const TerminalSize size = random.size();
      whole.resize(size);
      pieces.resize(size);
    }
  }
  // ./dev vterm holds another libvterm to this digest. A change to it can change users' baselines.
  EXPECT_EQ(sha256_hex(results).substr(0, 16), "c840f150738f88b5");
}

}  // namespace
}  // namespace retake::pty
