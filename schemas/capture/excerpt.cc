// What is made here lives in users' repositories: a change to it changes their baselines.
#include "schemas/excerpt.h"

#include <algorithm>
#include <bit>

#include "base/sha256.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/capture/output_lists.h"
#include "schemas/capture_file.h"
#include "schemas/joined_lines.h"
#include "schemas/line_order.h"

namespace retake {
namespace {

constexpr std::string_view kOmissionStart = "<omitted: ";
constexpr size_t kLinesAtEachEnd = 50;
constexpr size_t kLongestLineKept = 400;
/// The middle has about this many digests, or twice that, so that a diff says where it changed.
constexpr size_t kFewestDigests = 32;

const std::string& text_of_item(const Line& line) { return line.text; }
const std::string& text_of_item(const std::string& line) { return line; }

template <typename Item>
bool is_bulky(const std::vector<Item>& items) {
  size_t bytes = 0;
  for (const Item& item : items) bytes += text_of_item(item).size() + 1;
  return bytes > kMostBytesStoredWhole + 1;
}

/// Text that is left out. Its styles have their digest as a style, which `compare.ignore` can pass
/// over.
class Omission {
 public:
  void add(const Line& all, std::string_view part) {
    text_.update(part);
    text_.update("\n");
    const size_t begin = part.data() - all.text.data();
    if (!all.styles.empty()) {
      for (const StyleSpan& span : slice_line(all, begin, begin + part.size()).styles) {
        styles_.update(format("{}-{} {};", bytes_ + span.begin, bytes_ + span.end, span.style));
        has_styles_ = true;
      }
    }
    bytes_ += part.size() + 1;
    ++lines_;
  }
  size_t bytes() const { return bytes_; }

  /// A part of one line is counted in bytes.
  Line finish(bool in_lines) {
    constexpr size_t kDigits = 32;
    Line line{format("{}{}, sha256 {}>", kOmissionStart,
                     in_lines ? count_of(lines_, "line") : count_of(bytes_ - 1, "byte"),
                     text_.hex_digest().substr(0, kDigits))};
    if (has_styles_)
      add_style(line, 0, line.text.size(), "sha256=" + styles_.hex_digest().substr(0, kDigits));
    return line;
  }

 private:
  Sha256 text_;
  Sha256 styles_;
  size_t lines_ = 0;
  size_t bytes_ = 0;
  bool has_styles_ = false;
};

/// Takes the lines of one output, which all point into `all`.
class ExcerptMaker {
 public:
  explicit ExcerptMaker(const Line& all)
      : all_(all),
        count_(std::count(all.text.begin(), all.text.end(), '\n') + 1),
        spacing_(std::bit_floor(all.text.size() / kFewestDigests)) {}

  void add(std::string_view line) {
    const size_t number = taken_++;
    if (number >= kLinesAtEachEnd && number + kLinesAtEachEnd < count_ && !is_landmark(line))
      return omission_.add(all_, line);
    if (omission_.bytes() > 0) lines_.push_back(std::exchange(omission_, {}).finish(true));
    lines_.push_back(shortened(line));
  }
  std::vector<Line> take() { return std::move(lines_); }

 private:
  /// A line is kept for what it says, and not for its place, so that one added line changes only
  /// the digest around it.
  bool is_landmark(std::string_view line) const {
    if (omission_.bytes() < spacing_ / 8) return false;
    std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
    for (const char byte : line) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    return ((hash * 0x9E3779B97F4A7C15) >> 32) % spacing_ <= line.size();
  }

  Line shortened(std::string_view line) const {
    const size_t begin = line.data() - all_.text.data();
    if (line.size() <= kLongestLineKept) return slice_line(all_, begin, begin + line.size());
    const size_t head = character_start(line, kLongestLineKept / 4);
    const size_t tail = character_start(line, line.size() - kLongestLineKept / 4);
    Omission middle;
    middle.add(all_, line.substr(head, tail - head));
    Line kept = slice_line(all_, begin, begin + head);
    append_line(kept, middle.finish(false));
    append_line(kept, slice_line(all_, begin + tail, begin + line.size()));
    return kept;
  }

  const Line& all_;
  const size_t count_;
  const size_t spacing_;  ///< The bytes from one landmark to the next, on average.
  size_t taken_ = 0;
  Omission omission_;
  std::vector<Line> lines_;
};

/// In the order of sort_output_lines.
std::vector<std::string_view> sorted_lines_of(const Line& all) {
  std::vector<std::string_view> lines;
  lines.reserve(std::count(all.text.begin(), all.text.end(), '\n') + 1);
  for_each_line(all.text, [&](std::string_view line) { lines.push_back(line); });
  const auto styles_of = [&](std::string_view line) {
    const size_t begin = line.data() - all.text.data();
    return styles_text(slice_line(all, begin, begin + line.size()));
  };
  std::sort(lines.begin(), lines.end() - (lines.back().empty() ? 1 : 0),
            [&](std::string_view a, std::string_view b) {
              return a != b || all.styles.empty() ? a < b : styles_of(a) < styles_of(b);
            });
  return lines;
}

std::vector<Line> excerpt_of(const Line& all, bool unordered) {
  ExcerptMaker maker(all);
  if (unordered) {
    for (const std::string_view line : sorted_lines_of(all)) maker.add(line);
  } else {
    for_each_line(all.text, [&](std::string_view line) { maker.add(line); });
  }
  return maker.take();
}

void replace_by_excerpt(std::vector<Line>& lines, bool unordered) {
  lines = excerpt_of(lines.size() == 1 ? std::move(lines[0]) : join_lines(lines), unordered);
}

void replace_by_excerpt(std::vector<std::string>& lines, bool unordered) {
  const Line all{lines.size() == 1 ? std::move(lines[0]) : join(lines, "\n")};
  lines = std::vector<std::string>();
  for (Line& line : excerpt_of(all, unordered)) lines.push_back(std::move(line.text));
}

std::vector<Line> split_item(const Line& joined) { return split_at_newlines(joined); }
std::vector<std::string> split_item(const std::string& joined) { return split_lines(joined); }

}  // namespace

bool is_omission(std::string_view line) { return contains(line, kOmissionStart); }

bool has_bulky_output(const Capture& capture) {
  bool any = false;
  for_each_output_list(capture, [&](const auto& lines) { any = any || is_bulky(lines); });
  return any;
}

void excerpt_bulky_output(Capture& capture) {
  const bool unordered = has_unordered_lines(capture.normalization);
  for_each_output_list(capture, [&](auto& lines) {
    if (is_bulky(lines)) replace_by_excerpt(lines, unordered);
  });
}

void split_joined_output(Capture& capture) {
  for_each_output_list(capture, [](auto& lines) {
    if (lines.size() == 1 && contains(text_of_item(lines[0]), "\n")) lines = split_item(lines[0]);
  });
}

}  // namespace retake
