#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "compare/compare.h"
#include "compare/line_diff.h"
#include "compare/record_lines.h"

namespace retake::compare {

/// Which sides a limit cut short. What such a side lacks at its end is no difference.
struct TruncatedSides {
  bool expected = false;
  bool actual = false;
  bool any() const { return expected || actual; }
};

/// How much of a value a run got to, before a failure ended it.
enum class Reach { kAll, kStart, kNone };

/// Adds the differences of one dimension to a list.
class Differ {
 public:
  Differ(Dimension dimension, TruncatedSides cut, std::vector<Difference>& out)
      : dimension_(dimension), cut_(cut), out_(out) {}

  const TruncatedSides& cut() const { return cut_; }
  size_t count() const { return out_.size(); }
  /// Differences added from now on are of this file.
  void set_path(std::string path) { path_ = std::move(path); }
  /// The same list, for values that a limit does not cut.
  Differ uncut() const;
  /// The same list, for values that the actual run had all of, the start of, or none of.
  Differ reached(Reach reach) const;
  /// The same list, for values that only a run which gets to its end has.
  Differ at_end() const { return reached(reach_ == Reach::kAll ? Reach::kAll : Reach::kNone); }

  /// Null stands for a value that a side lacks.
  void value(const std::string& place, Json expected, Json actual);
  /// For a value that both sides have, even where it is null.
  void field(const std::string& place, Json expected, Json actual);
  /// A text that is split at each "\n".
  void text(const std::string& place, const std::vector<std::string>& expected,
            const std::vector<std::string>& actual);
  void lines(const std::string& place, const std::vector<Line>& expected,
             const std::vector<Line>& actual, bool with_styles);
  void listing(const std::string& place, const Listing& expected, const Listing& actual);
  /// Null stands for a screen that a side lacks.
  void screen(const std::string& place, const Screen* expected, const Screen* actual,
              bool with_styles);

  template <typename Record>
  void records(const std::string& place, const std::vector<Record>& expected,
               const std::vector<Record>& actual, bool unordered = false) {
    if (expected == actual || (unordered && cut_.any())) return;
    const size_t before = count();
    listings(place, listings_of(expected, unordered), listings_of(actual, unordered));
    if (expected.size() == actual.size()) set_verdicts(before, Verdict::kChanged);
    if (count() == before && !unordered && !cut_.any()) {
      field(place, "records that read the same", "records that are divided otherwise");
    }
  }

  /// Makes the differences from the `first` on count as `verdict`.
  void set_verdicts(size_t first, Verdict verdict);

 private:
  template <typename Record>
  static std::vector<Listing> listings_of(const std::vector<Record>& records, bool unordered) {
    std::vector<Listing> parts;
    for (const Record& record : records) parts.push_back(listing_of(record));
    if (unordered) std::sort(parts.begin(), parts.end());
    return parts;
  }
  void listings(const std::string& place, std::vector<Listing> expected,
                std::vector<Listing> actual);
  Difference& add(const std::string& place, Verdict verdict);
  void views(const std::string& place, std::vector<LineView> expected,
             std::vector<LineView> actual);

  Dimension dimension_;
  TruncatedSides cut_;
  std::vector<Difference>& out_;
  std::string path_;
  Reach reach_ = Reach::kAll;
};

/// The verdict of a difference in which a side may have nothing.
Verdict verdict_of_sides(bool has_expected, bool has_actual);

}  // namespace retake::compare
