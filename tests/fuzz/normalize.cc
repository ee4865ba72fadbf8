// Output, in which byte 0xFE stands for the secret. The first byte is the size of reads and rows.
#include "base/text.h"
#include "normalize/normalizer.h"
#include "tests/fuzz/fuzzing.h"

namespace retake::fuzz {
namespace {

// No placeholder or control sequence can end in its first byte, so none completes it by chance.
constexpr std::string_view kSecret = "\u00e9key/Zq+7-made-up";

normalize::Normalizer with_every_rule() {
  return normalize::Normalizer::create(
             {.settings = {.patterns = {{R"(id=(\d)\d*)", false, R"(<id>\1)"}},
                           .presets = {"timestamp", "duration", "uuid", "hex_address"}},
              .paths = {{"/tmp/r", "<temporary-root>"}, {"/tmp/r/work", "<working-directory>"}},
              .secrets = {{"KEY", std::string(kSecret)}},
              .first_pid = 12'000,
              .last_pid = 12'999,
              .pids = {12'345},
              .ports = {40'123},
              .run_id = "0123abcd"})
      .value();
}

void require_no_secret(std::string_view text) {
  require(!contains(text, kSecret), "a secret never comes out");
}

void check_lines(const std::vector<Line>& lines) {
  for (const Line& line : lines) {
    require_no_secret(line.text);
    size_t at = 0;
    for (const StyleSpan& span : line.styles) {
      require(at <= span.begin && span.begin < span.end && span.end <= line.text.size(),
              "styles are in order and within their line");
      at = span.end;
    }
  }
}

std::string as_frames(const normalize::Normalizer& normalizer, std::string_view text, size_t size) {
  std::vector<Frame> frames;
  for (size_t at = 0; at < text.size(); at += size) {
    frames.push_back({.data = std::string(text.substr(at, size))});
  }
  std::string joined;
  for (const Frame& frame : normalizer.frames(std::move(frames))) joined += frame.data;
  return joined;
}

std::string as_stream(const normalize::Normalizer& normalizer, std::string_view text, size_t size) {
  normalize::SecretStream stream(normalizer);
  std::string shown;
  for (size_t at = 0; at < text.size(); at += size) shown += stream.push(text.substr(at, size));
  return shown + stream.finish();
}

/// With the first half of each row in colour.
RawScreen as_screen(std::string_view text, size_t columns) {
  RawScreen raw;
  for (const std::string_view line : split(text, '\n')) {
    for (size_t at = 0; at == 0 || at < line.size(); at += columns) {
      Line& row = raw.screen.lines.emplace_back(Line{std::string(line.substr(at, columns))});
      const auto half = static_cast<std::uint32_t>(row.text.size() / 2);
      if (half > 0) row.styles = {{0, half, "red"}};
      raw.wraps.push_back(at + columns < line.size());
    }
  }
  raw.screen.size = {static_cast<int>(columns), static_cast<int>(raw.wraps.size())};
  raw.screen.cursor = {raw.screen.size.columns / 2, raw.screen.size.rows / 2};
  return raw;
}

}  // namespace

void try_input(std::string_view input) {
  static const normalize::Normalizer normalizer = with_every_rule();
  const size_t size = take_byte(input) + 1;
  const std::string text = replace_all(input.substr(0, 2048), "\xFE", kSecret);
  require(!contains(text, kSecret) || normalizer.holds_secret(text), "a secret is noticed");
  require_no_secret(normalizer.text(text));
  require_no_secret(normalizer.text(text, normalize::Completeness::kCut));
  require_no_secret(normalizer.binary(text));
  // Each read searches all that is held back, so their number is bounded.
  require_no_secret(as_stream(normalizer, text, size + text.size() / 64));

  const std::string frames = as_frames(normalizer, text, size);
  require_no_secret(frames);
  require(frames == as_frames(normalizer, text, text.size()),
          "how output is split changes nothing");

  const RawScreen raw = as_screen(text, size);
  check_lines(normalizer.lines(raw.screen.lines));
  const Screen screen = normalizer.screen(raw);
  check_lines(screen.lines);
  require(screen.lines.size() == raw.screen.lines.size() && screen.cursor.row < screen.size.rows &&
              screen.cursor.column < screen.size.columns,
          "a screen keeps its rows, and its cursor on them");
}

}  // namespace retake::fuzz
