#include "report/diff_text.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/text.h"
#include "base/utf8.h"
#include "report/escaping.h"
#include "schemas/capture_file.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

using compare::Difference;
using compare::DiffLine;
using compare::Hunk;

/// A longer line is shown around the place where it differs.
constexpr size_t kWidestDiffLine = 240;
constexpr size_t kFewestLinesEach = 24;

/// Characters that look like a space, like nothing, or like part of their neighbour.
bool is_hard_to_see(char32_t code) {
  return code == 0xA0 || code == 0xAD || code == 0xFEFF || code == 0x3000 ||
         (code >= 0x300 && code <= 0x36F) || (code >= 0x2000 && code <= 0x200F) || code == 0x202F ||
         (code >= 0x205F && code <= 0x2064) || (code >= 0xFE00 && code <= 0xFE0F);
}

/// With trailing spaces as dots, and escapes for what the eye would miss.
std::string with_visible_blanks(std::string_view text) {
  const size_t ending = text.ends_with('\r') ? 1 : 0;
  const size_t spaces = text.substr(0, text.size() - ending).find_last_not_of(' ') + 1;
  std::string out;
  for (size_t at = 0; at < text.size();) {
    const Utf8Char next = decode_utf8(text.substr(at));
    if (at >= spaces && next.code == ' ') {
      out += "·";
    } else if (next.valid && is_hard_to_see(next.code)) {
      out += format("\\u{:04x}", static_cast<unsigned>(next.code));
    } else {
      out += text.substr(at, next.size);
    }
    at += next.size;
  }
  return out;
}

size_t first_difference(std::string_view a, std::string_view b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

std::string clipped(std::string_view text, size_t focus) {
  if (text.size() <= kWidestDiffLine) return std::string(text);
  const size_t begin = focus < kWidestDiffLine / 2 ? 0 : character_start(text, focus - 60);
  const size_t end = character_start(text, std::min(text.size(), begin + kWidestDiffLine));
  return format("{}{}{}", begin > 0 ? format("[{} bytes]…", begin) : "",
                text.substr(begin, end - begin),
                end < text.size() ? format("…[{} bytes]", text.size() - end) : "");
}

std::string value_text(const Difference& difference, const Json& value) {
  if (value.is_null()) return difference.dimension == Dimension::kFilesystem ? "no change" : "none";
  const bool is_signal =
      difference.dimension == Dimension::kExit && difference.place.ends_with("signal");
  if (is_signal) return format("{} ({})", value.text(), signal_name(value.integer().value_or(0)));
  return value.text().empty() ? "none" : value.text();
}

class DiffPrinter {
 public:
  explicit DiffPrinter(const DiffTextOptions& options) : options_(options) {}

  std::string print(const compare::Comparison& comparison) {
    const std::vector<Difference>& all = comparison.differences;
    for (auto begin = all.begin(); begin != all.end();) {
      const auto end = std::find_if(begin, all.end(), [&](const Difference& one) {
        return one.dimension != begin->dimension;
      });
      // Each dimension gets its share, so that one long diff does not hide the others.
      size_t dimensions = 1;
      for (auto next = end; next != all.end(); ++next) {
        dimensions += next->dimension != (next - 1)->dimension ? 1 : 0;
      }
      const size_t stop =
          printed_ + std::max(left_until(options_.max_lines) / dimensions, size_t{4});
      for (; begin != end && printed_ < stop; ++begin) {
        const size_t share = std::max(left_until(stop) / (end - begin), kFewestLinesEach);
        print_difference(*begin, std::min(stop, printed_ + share));
      }
      if (begin != end) {
        add(kFaint, format("… and {} in {}", count_of(end - begin, "more difference"),
                           name_of(begin->dimension)));
      }
      begin = end;
    }
    const size_t notes = std::min<size_t>(comparison.limitations.size(), 20);
    for (size_t i = 0; i < notes; ++i)
      add(kYellow, "note: " + clipped(comparison.limitations[i], 0));
    return std::move(out_);
  }

 private:
  static constexpr std::string_view kBold = "1";
  static constexpr std::string_view kFaint = "2";
  static constexpr std::string_view kRed = "31";
  static constexpr std::string_view kGreen = "32";
  static constexpr std::string_view kYellow = "33";
  static constexpr std::string_view kCyan = "36";

  size_t left_until(size_t stop) const { return stop - std::min(stop, printed_); }

  void add(std::string_view color, std::string_view text) {
    out_ +=
        options_.indent + styled(safe_line(text), color, options_.color && !color.empty()) + "\n";
    ++printed_;
  }

  void print_difference(const Difference& difference, size_t stop) {
    const std::string heading =
        format("{}: {}", name_of(difference.dimension), clipped(difference.place, 0));
    if (heading != last_heading_) add(kBold, heading);
    last_heading_ = heading;
    if (difference.hunks.empty()) {
      const std::string expected = value_text(difference, difference.expected);
      const std::string actual = value_text(difference, difference.actual);
      const size_t focus = first_difference(expected, actual);
      add(kRed, "- " + with_visible_blanks(clipped(expected, focus)));
      add(kGreen, "+ " + with_visible_blanks(clipped(actual, focus)));
    }
    for (size_t i = 0; i < difference.hunks.size(); ++i) {
      if (i > 0 && printed_ >= stop) {
        return add(kFaint, "… and " + count_of(difference.hunks.size() - i, "more changed place"));
      }
      print_hunk(difference.hunks[i], stop);
    }
  }

  void print_hunk(const Hunk& hunk, size_t stop) {
    using Kind = DiffLine::Kind;
    const auto range = [&](size_t start, Kind other) {
      const auto size = std::count_if(hunk.lines.begin(), hunk.lines.end(),
                                      [&](const DiffLine& line) { return line.kind != other; });
      return format("{},{}", start + (size > 0 ? 1 : 0), size);
    };
    add(kCyan, format("@@ -{} +{} @@", range(hunk.expected_start, Kind::kAdded),
                      range(hunk.actual_start, Kind::kRemoved)));
    const DiffLine* const end = hunk.lines.data() + hunk.lines.size();
    bool shown_change = false;
    for (const DiffLine* line = hunk.lines.data(); line != end;) {
      if (shown_change && printed_ >= stop) {
        return add(kFaint, "… and " + count_of(end - line, "more line"));
      }
      if (line->kind == Kind::kSame) {
        add("", " " + clipped((line++)->line.text, 0));
        continue;
      }
      const auto past = [&](const DiffLine* from, Kind kind) {
        return std::find_if(from, end, [&](const DiffLine& one) { return one.kind != kind; });
      };
      const DiffLine* added = past(line, Kind::kRemoved);
      const Run runs[] = {{line, added}, {added, past(added, Kind::kAdded)}};
      const size_t room = std::max(left_until(stop), size_t{4});
      print_run(runs[0], runs[1], room - std::min(room / 2, runs[1].size()));
      print_run(runs[1], runs[0], room - std::min(room / 2, runs[0].size()));
      line = runs[1].end;
      shown_change = true;
    }
  }

  /// Removed lines, or the added ones that follow them.
  struct Run {
    const DiffLine* begin;
    const DiffLine* end;
    size_t size() const { return end - begin; }
  };

  void print_run(Run run, Run other, size_t most) {
    for (size_t i = 0; i < std::min(most, run.size()); ++i) {
      print_changed(run.begin[i], i < other.size() ? &other.begin[i].line : nullptr);
    }
    if (run.size() <= most) return;
    const bool added = run.begin->kind == DiffLine::Kind::kAdded;
    add(kFaint,
        "… and " + count_of(run.size() - most, added ? "more added line" : "more removed line"));
  }

  void print_changed(const DiffLine& changed, const Line* other) {
    const Line& line = changed.line;
    const bool added = changed.kind == DiffLine::Kind::kAdded;
    const size_t focus = other == nullptr ? 0 : first_difference(line.text, other->text);
    std::string text = with_visible_blanks(clipped(line.text, focus));
    // An escape that the program printed as text must not look like the character it stands for.
    if (other != nullptr && line.text != other->text && contains(line.text, "\\") &&
        printable(text) == printable(with_visible_blanks(clipped(other->text, focus)))) {
      text = with_visible_blanks(replace_all(clipped(line.text, focus), "\\", "\\\\"));
    }
    add(added ? kGreen : kRed, (added ? "+" : "-") + text);
    if (other != nullptr && style_words(line, *other) != style_words(*other, line)) {
      add(kFaint, "\\ styles: " + (line.styles.empty() ? "none" : clipped(styles_text(line), 0)));
    }
    if (changed.lacks_newline) add(kFaint, "\\ no final newline");
  }

  /// The styles of `line`. Where its text differs from the other's, their places follow from that.
  static std::string style_words(const Line& line, const Line& other) {
    if (line.text == other.text) return styles_text(line);
    std::string words;
    for (const StyleSpan& span : line.styles) words += span.style + ";";
    return words;
  }

  const DiffTextOptions& options_;
  std::string out_;
  size_t printed_ = 0;
  std::string last_heading_;
};

}  // namespace

std::string diff_text(const compare::Comparison& comparison, const DiffTextOptions& options) {
  return DiffPrinter(options).print(comparison);
}

std::string diff_summary(const compare::Comparison& comparison) {
  std::vector<std::string> parts;
  for (const Dimension dimension : kDimensions) {
    const compare::Verdict verdict = comparison.of(dimension);
    const auto& ignored = comparison.ignored;
    if (verdict == compare::Verdict::kUnchanged) continue;
    if (std::find(ignored.begin(), ignored.end(), dimension) != ignored.end()) continue;
    parts.push_back(format("{} {}", name_of(dimension), compare::name_of(verdict)));
  }
  return parts.empty() ? std::string(compare::name_of(comparison.verdict)) : join(parts, ", ");
}

}  // namespace retake::report
