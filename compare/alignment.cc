#include "compare/alignment.h"

#include <algorithm>

namespace retake::compare {
namespace {

using IndexPairs = std::vector<std::pair<size_t, size_t>>;
using Likeness = std::function<size_t(size_t, size_t)>;

IndexPairs align_by_position(size_t expected_size, size_t actual_size, const Likeness& likeness) {
  IndexPairs pairs;
  for (size_t i = 0; i < std::max(expected_size, actual_size); ++i) {
    if (i < expected_size && i < actual_size && likeness(i, i) > 0) {
      pairs.emplace_back(i, i);
      continue;
    }
    if (i < expected_size) pairs.emplace_back(i, kNoPartner);
    if (i < actual_size) pairs.emplace_back(kNoPartner, i);
  }
  return pairs;
}

/// Without the empty rows at the bottom.
std::vector<LineView> drawn_rows(const std::optional<Screen>& screen, bool with_styles) {
  std::vector<LineView> rows;
  if (!screen) return rows;
  for (const Line& line : screen->lines)
    rows.push_back({line.text, with_styles && !line.styles.empty() ? &line.styles : nullptr});
  while (!rows.empty() && rows.back().text.empty()) rows.pop_back();
  return rows;
}

void add_row(Hunk& hunk, DiffLine::Kind kind, const std::optional<Screen>& screen, size_t row) {
  if (screen && row < screen->lines.size()) hunk.lines.push_back({kind, screen->lines[row]});
}

size_t changed_rows_in(const Hunk& hunk) {
  return std::count_if(hunk.lines.begin(), hunk.lines.end(), [](const DiffLine& row) {
    return row.kind != DiffLine::Kind::kSame && !row.line.text.empty();
  });
}

}  // namespace

size_t likeness_of_texts(std::string_view a, std::string_view b) {
  const size_t head = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  a.remove_prefix(head);
  b.remove_prefix(head);
  return 1 + head + (std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin());
}

IndexPairs align(size_t expected_size, size_t actual_size, const Likeness& likeness) {
  constexpr size_t kMostCandidates = 2500;
  if (expected_size * actual_size > kMostCandidates || expected_size == 0 || actual_size == 0)
    return align_by_position(expected_size, actual_size, likeness);
  // The greatest sum for the items from i and from j on.
  std::vector<std::vector<size_t>> best(expected_size + 1, std::vector<size_t>(actual_size + 1));
  for (size_t i = expected_size; i-- > 0;) {
    for (size_t j = actual_size; j-- > 0;)
      best[i][j] = std::max({best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(i, j)});
  }
  IndexPairs pairs;
  for (size_t i = 0, j = 0; i < expected_size || j < actual_size;) {
    const size_t gain = i < expected_size && j < actual_size ? likeness(i, j) : 0;
    if (gain > 0 && best[i][j] == best[i + 1][j + 1] + gain) {
      pairs.emplace_back(i++, j++);
    } else if (i < expected_size && best[i][j] == best[i + 1][j]) {
      pairs.emplace_back(i++, kNoPartner);
    } else {
      pairs.emplace_back(kNoPartner, j++);
    }
  }
  return pairs;
}

std::vector<std::pair<const DiffLine*, const DiffLine*>> pair_lines(const HunkPart& part) {
  const auto likeness = [&](size_t i, size_t j) -> size_t {
    if (part.removed.size() == part.added.size()) return i == j ? 1 : 0;
    return likeness_of_texts(part.removed[i].line.text, part.added[j].line.text);
  };
  std::vector<std::pair<const DiffLine*, const DiffLine*>> pairs;
  for (const auto& [i, j] : align(part.removed.size(), part.added.size(), likeness)) {
    pairs.emplace_back(i == kNoPartner ? nullptr : &part.removed[i],
                       j == kNoPartner ? nullptr : &part.added[j]);
  }
  return pairs;
}

Hunk align_rows(const ScreenPair& screens) {
  using enum DiffLine::Kind;
  const std::vector<LineView> left = drawn_rows(screens.expected, screens.with_styles);
  const std::vector<LineView> right = drawn_rows(screens.actual, screens.with_styles);
  const auto same_at = [&](size_t row) {
    const auto at = [&](const auto& rows) { return row < rows.size() ? rows[row] : LineView(); };
    return screens.expected && screens.actual && at(left) == at(right);
  };
  Hunk facing;
  for (size_t row = 0, rows = std::max(left.size(), right.size()); row < rows;) {
    for (; row < rows && same_at(row); ++row) add_row(facing, kSame, screens.actual, row);
    const size_t first = row;
    for (; row < rows && !same_at(row); ++row) {
      if (row < left.size()) add_row(facing, kRemoved, screens.expected, row);
    }
    for (size_t i = first; i < std::min(row, right.size()); ++i)
      add_row(facing, kAdded, screens.actual, i);
  }

  Hunk moved;
  size_t x = 0;
  size_t y = 0;
  for (const Hunk& hunk : diff_lines(left, right)) {
    for (const HunkPart& part : parts_of(hunk)) {
      for (; x < part.expected_start; ++x) add_row(moved, kSame, screens.actual, y++);
      while (x < part.expected_start + part.removed.size())
        add_row(moved, kRemoved, screens.expected, x++);
      while (y < part.actual_start + part.added.size()) add_row(moved, kAdded, screens.actual, y++);
    }
  }
  while (y < right.size()) add_row(moved, kSame, screens.actual, y++);
  return changed_rows_in(moved) < changed_rows_in(facing) ? moved : facing;
}

}  // namespace retake::compare
