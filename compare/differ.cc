#include "compare/differ.h"

#include "schemas/excerpt.h"

namespace retake::compare {
namespace {

std::vector<LineView> views_of(const std::vector<std::string>& lines) {
  std::vector<LineView> views;
  views.reserve(lines.size());
  for (const std::string& line : lines) views.push_back({line});
  return views;
}

std::vector<LineView> views_of(const std::vector<Line>& lines, bool with_styles) {
  std::vector<LineView> views;
  views.reserve(lines.size());
  for (const Line& line : lines) {
    views.push_back({line.text, with_styles && !line.styles.empty() ? &line.styles : nullptr});
  }
  return views;
}

/// Leaves out the last line of a side that was cut, and all that the other has from there on.
void drop_cut_ends(TruncatedSides cut, std::vector<LineView>& expected,
                   std::vector<LineView>& actual) {
  size_t whole = std::max(expected.size(), actual.size());
  if (cut.expected) whole = std::min(whole, expected.size());
  if (cut.actual) whole = std::min(whole, actual.size());
  // Where an excerpt leaves text out depends on all of that text.
  for (const std::vector<LineView>* side : {&expected, &actual}) {
    const auto omits = [](const LineView& line) { return is_omission(line.text); };
    const auto omission = std::find_if(side->begin(), side->end(), omits);
    if (omission != side->end()) whole = std::min<size_t>(whole, omission - side->begin());
  }
  if (whole > 0 && whole <= expected.size() && whole <= actual.size()) {
    const std::string_view a = expected[whole - 1].text;
    const std::string_view b = actual[whole - 1].text;
    if (a.starts_with(b) || b.starts_with(a)) --whole;
  }
  expected.resize(std::min(whole, expected.size()));
  actual.resize(std::min(whole, actual.size()));
}

bool has_only(const std::vector<Hunk>& hunks, DiffLine::Kind kind) {
  return std::all_of(hunks.begin(), hunks.end(), [&](const Hunk& hunk) {
    return std::all_of(hunk.lines.begin(), hunk.lines.end(), [&](const DiffLine& line) {
      return line.kind == kind || line.kind == DiffLine::Kind::kSame;
    });
  });
}

/// Records as one listing, with the line at which each starts.
struct JoinedListings {
  explicit JoinedListings(std::vector<Listing> records) {
    for (Listing& record : records) {
      starts.push_back(lines.size());
      std::move(record.begin(), record.end(), std::back_inserter(lines));
    }
  }
  /// Empty where `line` is itself the first of its record.
  std::string first_line_above(size_t line) const {
    const size_t start = *(std::upper_bound(starts.begin(), starts.end(), line) - 1);
    return start == line ? "" : lines[start];
  }

  Listing lines;
  std::vector<size_t> starts;
};

}  // namespace

Differ Differ::uncut() const {
  Differ differ = *this;
  differ.cut_ = {};
  return differ;
}

Differ Differ::reached(Reach reach) const {
  Differ differ = *this;
  differ.reach_ = reach;
  return differ;
}

Difference& Differ::add(const std::string& place, Verdict verdict) {
  return out_.emplace_back(Difference{.dimension = dimension_,
                                      .place = place,
                                      .verdict = verdict,
                                      .path = path_,
                                      .not_reached = reach_ == Reach::kNone});
}

std::string cursor_text(const Screen& screen) {
  if (screen.cursor_hidden) return "hidden";
  return format("column {}, row {}", screen.cursor.column, screen.cursor.row);
}

Verdict verdict_of_sides(bool has_expected, bool has_actual) {
  if (has_expected == has_actual) return Verdict::kChanged;
  return has_actual ? Verdict::kAdded : Verdict::kRemoved;
}

void Differ::value(const std::string& place, Json expected, Json actual) {
  if (expected == actual) return;
  Difference& difference = add(place, verdict_of_sides(!expected.is_null(), !actual.is_null()));
  difference.expected = std::move(expected);
  difference.actual = std::move(actual);
}

void Differ::field(const std::string& place, Json expected, Json actual) {
  const size_t first = count();
  value(place, std::move(expected), std::move(actual));
  set_verdicts(first, Verdict::kChanged);
}

void Differ::views(const std::string& place, std::vector<LineView> expected,
                   std::vector<LineView> actual) {
  if (cut_.any()) drop_cut_ends(cut_, expected, actual);
  std::vector<Hunk> hunks = diff_lines(expected, actual);
  if (hunks.empty()) return;
  const Verdict verdict = verdict_of_sides(!expected.empty(), !actual.empty());
  Difference& difference = add(place, verdict);
  difference.hunks = std::move(hunks);
  if (reach_ != Reach::kStart) return;
  drop_cut_ends({.actual = true}, expected, actual);
  hunks = diff_lines(expected, actual);
  difference.not_reached = hunks.empty();
  if (!hunks.empty()) difference.hunks = std::move(hunks);
}

void Differ::text(const std::string& place, const std::vector<std::string>& expected,
                  const std::vector<std::string>& actual) {
  if (expected == actual) return;
  std::vector<LineView> sides[] = {views_of(expected), views_of(actual)};
  const auto has_newline = [](const std::vector<std::string>& lines) {
    return lines.size() > 1 && lines.back().empty();
  };
  const bool ends[] = {has_newline(expected), has_newline(actual)};
  for (const int side : {0, 1}) {
    if (cut_.any() || sides[side].empty()) continue;
    if (ends[side]) {
      sides[side].pop_back();
    } else {
      sides[side].back().lacks_newline = ends[1 - side];
    }
  }
  views(place, std::move(sides[0]), std::move(sides[1]));
}

void Differ::lines(const std::string& place, const std::vector<Line>& expected,
                   const std::vector<Line>& actual, bool with_styles) {
  if (expected == actual) return;
  views(place, views_of(expected, with_styles), views_of(actual, with_styles));
}

void Differ::listing(const std::string& place, const Listing& expected, const Listing& actual) {
  const size_t first = count();
  views(place, views_of(expected), views_of(actual));
  if (count() == first) return;
  const std::vector<Hunk>& hunks = out_.back().hunks;
  out_.back().verdict = verdict_of_sides(!has_only(hunks, DiffLine::Kind::kAdded),
                                         !has_only(hunks, DiffLine::Kind::kRemoved));
}

void Differ::listings(const std::string& place, std::vector<Listing> expected,
                      std::vector<Listing> actual) {
  const JoinedListings left(std::move(expected));
  const JoinedListings right(std::move(actual));
  const size_t first = count();
  listing(place, left.lines, right.lines);
  if (count() == first) return;
  for (Hunk& hunk : out_.back().hunks) {
    const HunkPart part = parts_of(hunk).front();
    hunk.heading = part.added.empty() ? left.first_line_above(part.expected_start)
                                      : right.first_line_above(part.actual_start);
  }
}

void Differ::screen(const std::string& place, const Screen* expected, const Screen* actual,
                    bool with_styles) {
  const size_t first = count();
  Differ whole = reached(reach_ == Reach::kNone ? Reach::kNone : Reach::kAll);
  const auto size_of = [](const Screen* one) {
    return one == nullptr ? Json() : format("{}x{}", one->size.columns, one->size.rows);
  };
  const std::vector<Line> none;
  whole.value(place + ", size", size_of(expected), size_of(actual));
  whole.lines(place, expected != nullptr ? expected->lines : none,
              actual != nullptr ? actual->lines : none, with_styles);
  if (expected != nullptr && actual != nullptr)
    whole.value(place + ", cursor", cursor_text(*expected), cursor_text(*actual));
  if (count() == first) return;
  const auto copy = [](const Screen* one) {
    return one != nullptr ? std::optional(*one) : std::nullopt;
  };
  const auto pair =
      std::make_shared<ScreenPair>(ScreenPair{place, copy(expected), copy(actual), with_styles});
  for (size_t index = first; index < count(); ++index) out_[index].screens = pair;
}

void Differ::set_verdicts(size_t first, Verdict verdict) {
  for (; first < out_.size(); ++first) out_[first].verdict = verdict;
}

}  // namespace retake::compare
