#include "pty/style.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "pty/sequences/tokenizer.h"

namespace retake::pty {
namespace {

struct FlagName {
  Style::Flag flag;
  std::string_view word;
  int on;
  int off;
};
constexpr FlagName kFlagNames[] = {
    {Style::kBold, "bold", 1, 22},       {Style::kFaint, "faint", 2, 22},
    {Style::kItalic, "italic", 3, 23},   {Style::kBlink, "blink", 5, 25},
    {Style::kReverse, "reverse", 7, 27}, {Style::kHidden, "hidden", 8, 28},
    {Style::kStrike, "strike", 9, 29},   {Style::kOverline, "overline", 53, 55}};
constexpr std::string_view kUnderlineWords[] = {
    "", "underline", "double-underline", "curly-underline", "dotted-underline", "dashed-underline"};
constexpr std::string_view kColorNames[] = {"black", "red",     "green", "yellow",
                                            "blue",  "magenta", "cyan",  "white"};

Color indexed_color(int index) { return {Color::Kind::kIndexed, static_cast<unsigned>(index)}; }

int sub_parameters(const Csi& csi, int index) {
  int next = index + 1;
  while (next < csi.size && csi.parameters[next].after_colon) ++next;
  return next - index - 1;
}

/// Reads what follows 38, 48 or 58 at `index`, and returns how many parameters that was.
int read_extended_color(const Csi& csi, int index, Color& color) {
  const int subs = sub_parameters(csi, index);
  const int kind = csi[index + 1];
  if (kind == 5 && csi[index + 2] < 256) color = indexed_color(csi[index + 2]);
  if (kind == 2) {
    const int red = index + (subs >= 5 ? 3 : 2);  // 38:2::r:g:b has a colour space first.
    if (std::max({csi[red], csi[red + 1], csi[red + 2]}) < 256) {
      color = {Color::Kind::kRgb,
               static_cast<unsigned>(csi[red] << 16 | csi[red + 1] << 8 | csi[red + 2])};
    }
  }
  if (subs > 0) return subs;
  return kind == 5 ? 2 : kind == 2 ? 4 : 1;
}

void apply_plain_sgr(int code, Style& style) {
  if (code == 0) {
    style = {.flags = static_cast<std::uint16_t>(style.flags & Style::kProtected),
             .link = style.link};
  }
  if (code >= 30 && code <= 37) style.foreground = indexed_color(code - 30);
  if (code >= 40 && code <= 47) style.background = indexed_color(code - 40);
  if (code >= 90 && code <= 97) style.foreground = indexed_color(code - 90 + 8);
  if (code >= 100 && code <= 107) style.background = indexed_color(code - 100 + 8);
  if (code == 39) style.foreground = {};
  if (code == 49) style.background = {};
  if (code == 59) style.underline_color = {};
  if (code == 4) style.underline = Style::Underline::kSingle;
  if (code == 21) style.underline = Style::Underline::kDouble;
  if (code == 24) style.underline = Style::Underline::kNone;
  if (code == 6) style.set(Style::kBlink, true);
  for (const FlagName& name : kFlagNames) {
    if (code == name.on || code == name.off) style.set(name.flag, code == name.on);
  }
}

/// `base` is 30 for the foreground, 40 for the background and 50 for the underline.
std::string color_parameters(Color color, unsigned base) {
  const unsigned value = color.value;
  if (color.kind == Color::Kind::kDefault) return "";
  if (color.kind == Color::Kind::kRgb) {
    return format(";{}:2::{}:{}:{}", base + 8, value >> 16, value >> 8 & 0xFF, value & 0xFF);
  }
  if (value >= 16 || base == 50) return format(";{}:5:{}", base + 8, value);
  return format(";{}", value < 8 ? base + value : base + 60 + value - 8);
}

std::string color_word(Color color) {
  if (color.kind == Color::Kind::kRgb) return format("#{:06x}", color.value);
  if (color.value >= 16) return format("color-{}", color.value);
  return format("{}{}", color.value >= 8 ? "bright-" : "", kColorNames[color.value % 8]);
}

bool take_word_prefix(std::string_view& word, std::string_view prefix) {
  if (!word.starts_with(prefix)) return false;
  word.remove_prefix(prefix.size());
  return true;
}

std::optional<Color> parse_color_word(std::string_view word) {
  if (take_word_prefix(word, "#")) {
    const auto value = parse_integer(word, 16);
    if (!value || *value < 0 || word.size() != 6) return std::nullopt;
    return Color{Color::Kind::kRgb, static_cast<unsigned>(*value)};
  }
  if (take_word_prefix(word, "color-")) {
    const auto index = parse_integer(word);
    if (!index || *index < 0 || *index > 255) return std::nullopt;
    return indexed_color(static_cast<int>(*index));
  }
  const int first = take_word_prefix(word, "bright-") ? 8 : 0;
  for (int index = 0; index < 8; ++index) {
    if (word == kColorNames[index]) return indexed_color(first + index);
  }
  return std::nullopt;
}

}  // namespace

std::uint32_t palette_color(unsigned index) {
  static constexpr std::uint32_t kNamed[] = {
      0x000000, 0xCD0000, 0x00CD00, 0xCDCD00, 0x0000EE, 0xCD00CD, 0x00CDCD, 0xE5E5E5,
      0x7F7F7F, 0xFF0000, 0x00FF00, 0xFFFF00, 0x5C5CFF, 0xFF00FF, 0x00FFFF, 0xFFFFFF};
  if (index < 16) return kNamed[index];
  if (index >= 232) return (8 + (index - 232) * 10) * 0x010101;
  const auto level = [](unsigned step) { return step == 0 ? 0 : 55 + step * 40; };
  const unsigned cube = index - 16;
  return level(cube / 36) << 16 | level(cube / 6 % 6) << 8 | level(cube % 6);
}

void apply_sgr(const Csi& csi, Style& style) {
  for (int index = 0; index < std::max(csi.size, 1); ++index) {
    const int code = csi[index];
    if (code == 38) {
      index += read_extended_color(csi, index, style.foreground);
    } else if (code == 48) {
      index += read_extended_color(csi, index, style.background);
    } else if (code == 58) {
      index += read_extended_color(csi, index, style.underline_color);
    } else if (const int subs = sub_parameters(csi, index); subs > 0) {
      if (code == 4 && csi[index + 1] <= static_cast<int>(Style::Underline::kDashed)) {
        style.underline = static_cast<Style::Underline>(csi[index + 1]);
      }
      index += subs;
    } else {
      apply_plain_sgr(code, style);
    }
  }
}

std::string sgr_parameters(const Style& style) {
  std::string text = "0";
  for (const FlagName& name : kFlagNames) {
    if (style.has(name.flag)) text += format(";{}", name.on);
  }
  if (style.underline != Style::Underline::kNone) text += ";4";
  if (style.underline > Style::Underline::kSingle) {
    text += format(":{}", static_cast<int>(style.underline));
  }
  return text + color_parameters(style.foreground, 30) + color_parameters(style.background, 40) +
         color_parameters(style.underline_color, 50);
}

std::string style_words(const Style& style) {
  std::vector<std::string> words;
  for (const FlagName& name : kFlagNames) {
    if (style.has(name.flag)) words.emplace_back(name.word);
  }
  if (style.underline != Style::Underline::kNone) {
    words.emplace_back(kUnderlineWords[static_cast<int>(style.underline)]);
  }
  const auto add_color = [&](const char* prefix, Color color) {
    if (color.kind != Color::Kind::kDefault) words.push_back(prefix + color_word(color));
  };
  add_color("", style.foreground);
  add_color("on-", style.background);
  add_color("underline-", style.underline_color);
  return join(words, " ");
}

Style parse_style_words(std::string_view words) {
  Style style;
  for (std::string_view word : split(words, ' ')) {
    for (const FlagName& name : kFlagNames) {
      if (word == name.word) style.set(name.flag, true);
    }
    for (size_t kind = 1; kind < std::size(kUnderlineWords); ++kind) {
      if (word == kUnderlineWords[kind]) style.underline = static_cast<Style::Underline>(kind);
    }
    Color& color = take_word_prefix(word, "on-")          ? style.background
                   : take_word_prefix(word, "underline-") ? style.underline_color
                                                          : style.foreground;
    color = parse_color_word(word).value_or(color);
  }
  return style;
}

}  // namespace retake::pty
