#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace retake::pty {

struct Csi;

struct Color {
  enum class Kind : std::uint8_t { kDefault, kIndexed, kRgb };
  Kind kind = Kind::kDefault;
  std::uint32_t value = 0;  ///< The index, or 0xRRGGBB.
  bool operator==(const Color&) const = default;
};

/// xterm's colour for an index below 256, as 0xRRGGBB.
std::uint32_t palette_color(unsigned index);

/// Where the bytes that a terminal is given come from.
enum class Origin { kOutput, kStderr, kEcho };

struct Style {
  enum Flag : std::uint16_t {
    kBold = 1 << 0,
    kFaint = 1 << 1,
    kItalic = 1 << 2,
    kBlink = 1 << 3,
    kReverse = 1 << 4,
    kHidden = 1 << 5,
    kStrike = 1 << 6,
    kOverline = 1 << 7,
    // These cannot be seen.
    kProtected = 1 << 8,
    kEchoed = 1 << 9,
    kFromStderr = 1 << 10,
  };
  /// In the order of SGR 4's sub-parameter.
  enum class Underline : std::uint8_t { kNone, kSingle, kDouble, kCurly, kDotted, kDashed };

  std::uint16_t flags = 0;
  Underline underline = Underline::kNone;
  Color foreground;
  Color background;
  Color underline_color;
  std::uint32_t link = 0;  ///< A number from the StyleTable; 0 for none.

  bool has(Flag flag) const { return (flags & flag) != 0; }
  void set(Flag flag, bool on) { flags = on ? flags | flag : flags & ~flag; }
  bool operator==(const Style&) const = default;
};

void apply_sgr(const Csi& csi, Style& style);
/// The parameters of the SGR sequence that gives `style` from any other, such as "0;1;31".
std::string sgr_parameters(const Style& style);

/// As in a capture, without the link: "bold red on-#102030".
std::string style_words(const Style& style);
/// The reverse of style_words. It skips the link and words that it does not know.
Style parse_style_words(std::string_view words);

}  // namespace retake::pty
