#include "compare/line_diff.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace retake::compare {
namespace {

constexpr size_t kContextLines = 3;

/// The lines of one side that the other also has, as numbers.
struct SharedLines {
  std::vector<int> numbers;
  std::vector<size_t> places;
};

/// Gives equal lines the same number.
class LineNumbering {
 public:
  explicit LineNumbering(size_t most) : slots_(std::bit_ceil(2 * most + 1), -1) {}

  int number_of(const LineView& line) {
    const size_t hash = std::hash<std::string_view>()(line.text) + style_hash(line);
    for (size_t slot = hash;; ++slot) {
      int& number = slots_[slot & (slots_.size() - 1)];
      if (number < 0) {
        number = static_cast<int>(lines_.size());
        lines_.emplace_back(hash, &line);
      }
      if (lines_[number].first == hash && *lines_[number].second == line) return number;
    }
  }
  size_t count() const { return lines_.size(); }

 private:
  static size_t style_hash(const LineView& line) {
    size_t hash = 0;
    if (line.styles == nullptr) return hash;
    for (const StyleSpan& span : *line.styles) {
      hash = (hash * 31 + span.begin) * 31 + span.end + std::hash<std::string>()(span.style);
    }
    return hash;
  }

  std::vector<int> slots_;
  std::vector<std::pair<size_t, const LineView*>> lines_;
};

std::pair<SharedLines, SharedLines> shared_lines(std::span<const LineView> a,
                                                 std::span<const LineView> b, size_t offset) {
  LineNumbering numbering(a.size() + b.size());
  std::vector<int> numbers[2];
  for (const LineView& line : a) numbers[0].push_back(numbering.number_of(line));
  for (const LineView& line : b) numbers[1].push_back(numbering.number_of(line));
  SharedLines shared[2];
  for (const int side : {0, 1}) {
    std::vector<bool> in_other(numbering.count());
    for (const int number : numbers[1 - side]) in_other[number] = true;
    for (size_t i = 0; i < numbers[side].size(); ++i) {
      if (!in_other[numbers[side][i]]) continue;
      shared[side].numbers.push_back(numbers[side][i]);
      shared[side].places.push_back(offset + i);
    }
  }
  return {std::move(shared[0]), std::move(shared[1])};
}

/// Myers's greedy search for the shortest edit script, which stops at a bound and takes the path
/// that got furthest.
class EditSearch {
 public:
  EditSearch(std::span<const int> a, std::span<const int> b)
      : a_(a.data()),
        b_(b.data()),
        width_(static_cast<int>(a.size())),
        height_(static_cast<int>(b.size())) {}

  /// Calls `match` for each pair of equal lines on the path, and returns the path's end.
  template <typename Match>
  std::pair<int, int> run(int most_edits, Match match) {
    auto [edits, diagonal] = explore(most_edits);
    const std::pair end{reach(edits, diagonal), reach(edits, diagonal) - diagonal};
    for (; edits >= 0; --edits) {
      const auto [start, from] = step_onto(edits, diagonal);
      for (int x = start; x < reach(edits, diagonal); ++x) match(x, x - diagonal);
      diagonal = from;
    }
    return end;
  }

 private:
  /// The furthest x on a diagonal x - y after so many edits; -1 where there is none.
  int reach(int edits, int diagonal) const {
    if (diagonal < -edits || diagonal > edits) return -1;
    return reaches_[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
  }

  /// Where the last of so many edits lands on a diagonal, and the diagonal it came from.
  std::pair<int, int> step_onto(int edits, int diagonal) const {
    if (edits == 0) return {0, 0};
    const int above = reach(edits - 1, diagonal + 1);
    const int left = reach(edits - 1, diagonal - 1);
    const int down = above >= 0 && above - diagonal <= height_ ? above : -1;
    const int right = left >= 0 && left < width_ ? left + 1 : -1;
    return down >= right ? std::pair(down, diagonal + 1) : std::pair(right, diagonal - 1);
  }

  std::pair<int, int> explore(int most_edits) {
    std::pair best{0, 0};
    int furthest = -1;
    for (int edits = 0; edits <= most_edits; ++edits) {
      for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
        int x = step_onto(edits, diagonal).first;
        while (x >= 0 && x < width_ && x - diagonal < height_ && a_[x] == b_[x - diagonal]) ++x;
        reaches_.push_back(x);
        if (x < 0 || 2 * x - diagonal <= furthest) continue;
        furthest = 2 * x - diagonal;
        best = {edits, diagonal};
        if (furthest == width_ + height_) return best;
      }
    }
    return best;
  }

  const int* a_;
  const int* b_;
  int width_;
  int height_;
  std::vector<int> reaches_;
};

/// For each line of both sides, whether it stays.
struct KeptLines {
  std::vector<bool> expected;
  std::vector<bool> actual;
};

KeptLines find_kept_lines(std::span<const LineView> a, std::span<const LineView> b) {
  KeptLines kept{std::vector<bool>(a.size()), std::vector<bool>(b.size())};
  const size_t shorter = std::min(a.size(), b.size());
  size_t head = 0;
  for (; head < shorter && a[head] == b[head]; ++head)
    kept.expected[head] = kept.actual[head] = true;
  size_t tail = 0;
  for (; head + tail < shorter && a[a.size() - 1 - tail] == b[b.size() - 1 - tail]; ++tail) {
    kept.expected[a.size() - 1 - tail] = kept.actual[b.size() - 1 - tail] = true;
  }
  const auto shared = shared_lines(a.subspan(head, a.size() - head - tail),
                                   b.subspan(head, b.size() - head - tail), head);
  const SharedLines& left = shared.first;
  const SharedLines& right = shared.second;
  size_t x = 0;
  size_t y = 0;
  for (int round = 0; x < left.numbers.size() && y < right.numbers.size(); ++round) {
    EditSearch search(std::span(left.numbers).subspan(x), std::span(right.numbers).subspan(y));
    const auto [dx, dy] = search.run(round < 2 ? 1024 : 64, [&](int i, int j) {
      kept.expected[left.places[x + i]] = kept.actual[right.places[y + j]] = true;
    });
    x += dx;
    y += dy;
  }
  return kept;
}

DiffLine diff_line(DiffLine::Kind kind, const LineView& view) {
  return {
      kind,
      {std::string(view.text), view.styles != nullptr ? *view.styles : std::vector<StyleSpan>()},
      view.lacks_newline};
}

}  // namespace

bool LineView::operator==(const LineView& other) const {
  if (text != other.text || lacks_newline != other.lacks_newline) return false;
  return styles == other.styles ||
         (styles != nullptr && other.styles != nullptr && *styles == *other.styles);
}

std::vector<HunkPart> parts_of(const Hunk& hunk) {
  std::span<const DiffLine> rest = hunk.lines;
  const auto take = [&](DiffLine::Kind kind) {
    size_t size = 0;
    while (size < rest.size() && rest[size].kind == kind) ++size;
    return std::exchange(rest, rest.subspan(size)).first(size);
  };
  std::vector<HunkPart> parts;
  for (size_t x = hunk.expected_start, y = hunk.actual_start; !rest.empty();) {
    HunkPart& part = parts.emplace_back();
    part.same = take(DiffLine::Kind::kSame);
    part.removed = take(DiffLine::Kind::kRemoved);
    part.added = take(DiffLine::Kind::kAdded);
    part.expected_start = x + part.same.size();
    part.actual_start = y + part.same.size();
    x = part.expected_start + part.removed.size();
    y = part.actual_start + part.added.size();
  }
  return parts;
}

std::vector<Hunk> diff_lines(const std::vector<LineView>& expected,
                             const std::vector<LineView>& actual) {
  using Kind = DiffLine::Kind;
  const KeptLines kept = find_kept_lines(expected, actual);
  std::vector<Hunk> hunks;
  const auto add = [&](Kind kind, const std::vector<LineView>& side, size_t begin, size_t end) {
    for (; begin < end; ++begin) hunks.back().lines.push_back(diff_line(kind, side[begin]));
  };
  for (size_t x = 0, y = 0;;) {
    const size_t same_from = x;
    while (x < expected.size() && y < actual.size() && kept.expected[x] && kept.actual[y]) ++x, ++y;
    const size_t same = x - same_from;
    const bool done = x == expected.size() && y == actual.size();
    const bool joins = !done && !hunks.empty() && same <= 2 * kContextLines;
    const size_t context = joins ? same : std::min(same, kContextLines);
    if (!hunks.empty()) add(Kind::kSame, expected, same_from, same_from + context);
    if (done) return hunks;
    if (!joins) {
      hunks.push_back({x - context, y - context, {}});
      add(Kind::kSame, expected, x - context, x);
    }
    const size_t removed_from = x;
    const size_t added_from = y;
    while (x < expected.size() && !kept.expected[x]) ++x;
    while (y < actual.size() && !kept.actual[y]) ++y;
    std::vector<DiffLine>& lines = hunks.back().lines;
    const size_t needed = lines.size() + (x - removed_from) + (y - added_from) + kContextLines;
    if (needed > 2 * lines.capacity()) lines.reserve(needed);
    add(Kind::kRemoved, expected, removed_from, x);
    add(Kind::kAdded, actual, added_from, y);
  }
}

}  // namespace retake::compare
