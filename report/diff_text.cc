#include "report/diff_text.h"

#include <algorithm>

#include "base/os/signals.h"
#include "base/text.h"
#include "compare/alignment.h"
#include "compare/explanation.h"
#include "report/changed_lines.h"
#include "report/escaping.h"
#include "report/screen_diff.h"
#include "schemas/names.h"

namespace retake::report {
namespace {

using compare::Cause;
using compare::Difference;
using compare::DiffLine;
using compare::Hunk;

constexpr size_t kFewestLinesEach = 24;

std::string value_text(const Difference& difference, const Json& value) {
  if (value.is_null()) return difference.dimension == Dimension::kFilesystem ? "no change" : "none";
  const bool is_signal =
      difference.dimension == Dimension::kExit && difference.place.ends_with("signal");
  if (is_signal) return format("{} ({})", value.text(), signal_name(value.integer().value_or(0)));
  return value.text().empty() ? "none" : value.text();
}

std::string places_text(const std::vector<std::string>& places) {
  constexpr size_t kMostPlaces = 6;
  std::vector<std::string> shown;
  for (const std::string& place : places) {
    if (shown.size() == kMostPlaces && places.size() > kMostPlaces + 1) {
      shown.push_back(format("{} more places", places.size() - kMostPlaces));
      break;
    }
    shown.push_back(clipped(place));
  }
  return join(shown, "; ");
}

class DiffPrinter {
 public:
  explicit DiffPrinter(const DiffTextOptions& options) : options_(options) {}

  std::string print(const compare::Comparison& comparison) {
    const compare::Explanation explanation = compare::explain(comparison);
    const std::vector<Cause>& all = explanation.causes;
    for (auto begin = all.begin(); begin != all.end();) {
      const Dimension dimension = begin->difference->dimension;
      const auto end = std::find_if(begin, all.end(), [&](const Cause& one) {
        return one.difference->dimension != dimension;
      });
      // Each dimension gets its share, so that one long diff does not hide the others.
      size_t dimensions = 1;
      for (auto next = end; next != all.end(); ++next) {
        dimensions += next->difference->dimension != (next - 1)->difference->dimension ? 1 : 0;
      }
      const size_t stop =
          printed_ + std::max(left_until(options_.max_lines) / dimensions, size_t{4});
      for (; begin != end && printed_ < stop; ++begin) {
        const size_t share = std::max(left_until(stop) / (end - begin), kFewestLinesEach);
        print_cause(*begin, std::min(stop, printed_ + share));
      }
      if (begin != end) {
        add(kFaint,
            format("… and {} in {}", count_of(end - begin, "more difference"), name_of(dimension)));
      }
      begin = end;
    }
    if (!explanation.not_reached.empty())
      add(kFaint, "not reached, so not compared: " + places_text(explanation.not_reached));
    const size_t notes = std::min<size_t>(comparison.limitations.size(), 20);
    for (size_t i = 0; i < notes; ++i) add(kYellow, "note: " + clipped(comparison.limitations[i]));
    return std::move(out_);
  }

 private:
  static constexpr std::string_view kBold = "1";
  static constexpr std::string_view kFaint = "2";
  static constexpr std::string_view kYellow = "33";
  static constexpr std::string_view kCyan = "36";

  size_t left_until(size_t stop) const { return stop - std::min(stop, printed_); }

  void add_safe(const std::string& line) {
    out_ += options_.indent + line + "\n";
    ++printed_;
  }

  void add(std::string_view color, std::string_view text) {
    add_safe(styled(safe_line(text), color, options_.color));
  }

  void print_cause(const Cause& cause, size_t stop) {
    const Difference& difference = *cause.difference;
    const std::string heading =
        format("{}: {}", name_of(difference.dimension), clipped(cause.place()));
    if (heading != last_heading_) add(kBold, heading);
    last_heading_ = heading;
    if (difference.screens) {
      const size_t room = std::max(left_until(stop), kFewestLinesEach);
      for (const std::string& line : screen_diff(cause, options_.color, room)) add_safe(line);
    } else if (difference.hunks.empty()) {
      const Line expected{" " + value_text(difference, difference.expected)};
      const Line actual{" " + value_text(difference, difference.actual)};
      add_safe(changed_line(expected, &actual, false, look_).text);
      add_safe(changed_line(actual, &expected, true, look_).text);
    }
    for (size_t i = 0; i < cause.hunks.size(); ++i) {
      if (i > 0 && printed_ >= stop) {
        add(kFaint, "… and " + count_of(cause.hunks.size() - i, "more changed place"));
        break;
      }
      print_hunk(*cause.hunks[i], stop);
    }
    if (!cause.also_in.empty()) add(kFaint, "\\ also in: " + places_text(cause.also_in));
  }

  void print_hunk(const Hunk& hunk, size_t stop) {
    using Kind = DiffLine::Kind;
    const auto range = [&](size_t start, Kind other) {
      const auto size = std::count_if(hunk.lines.begin(), hunk.lines.end(),
                                      [&](const DiffLine& line) { return line.kind != other; });
      return format("{},{}", start + (size > 0 ? 1 : 0), size);
    };
    add(kCyan, format("@@ -{} +{} @@{}{}", range(hunk.expected_start, Kind::kAdded),
                      range(hunk.actual_start, Kind::kRemoved), hunk.heading.empty() ? "" : " ",
                      clipped(hunk.heading)));
    size_t left = hunk.lines.size();
    for (const compare::HunkPart& part : compare::parts_of(hunk)) {
      if (left < hunk.lines.size() && printed_ >= stop)
        return add(kFaint, "… and " + count_of(left, "more line"));
      for (const DiffLine& same : part.same) add_safe(unchanged_line(same.line, look_).text);
      const LinePairs pairs = compare::pair_lines(part);
      const size_t room = std::max(left_until(stop), size_t{4});
      print_run(pairs, false, part.removed.size(), room - std::min(room / 2, part.added.size()));
      print_run(pairs, true, part.added.size(), room - std::min(room / 2, part.removed.size()));
      left -= part.same.size() + part.removed.size() + part.added.size();
    }
  }

  using LinePairs = std::vector<std::pair<const DiffLine*, const DiffLine*>>;

  /// The `size` removed lines of the pairs, or the added ones.
  void print_run(const LinePairs& pairs, bool added, size_t size, size_t most) {
    size_t shown = 0;
    for (auto [line, other] : pairs) {
      if (added) std::swap(line, other);
      if (line == nullptr) continue;
      if (shown++ == most) break;
      const Line* facing = other != nullptr ? &other->line : nullptr;
      add_safe(changed_line(line->line, facing, added, look_).text);
      if (added && facing != nullptr) {
        for (const std::string& note : style_notes(*facing, line->line)) add(kFaint, "\\ " + note);
      }
      if (line->lacks_newline) add(kFaint, "\\ no final newline");
    }
    if (size <= most) return;
    add(kFaint, "… and " + count_of(size - most, added ? "more added line" : "more removed line"));
  }

  const DiffTextOptions& options_;
  const LineLook look_{.color = options_.color};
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
