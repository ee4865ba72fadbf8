#include "compare/explanation.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "compare/alignment.h"
#include "compare/word_diff.h"
#include "pty/width.h"
#include "schemas/names.h"

namespace retake::compare {
namespace {

/// A hash that is the same wherever one change shows.
using ChangeKey = size_t;

ChangeKey change_key(std::initializer_list<std::string_view> parts) {
  ChangeKey key = 0;
  for (const std::string_view part : parts)
    key = key * 1'000'003 + std::hash<std::string_view>()(part);
  return key;
}

/// A changed value, line or pair of lines. It is known where all of either list is.
struct KeyedChange {
  std::vector<ChangeKey> whole;
  std::vector<ChangeKey> words;
};
using KeyedChanges = std::vector<KeyedChange>;

ChangeKey key_of_line(const DiffLine& changed) {
  std::string styles;
  for (const StyleSpan& span : changed.line.styles) styles += span.style + ";";
  return change_key({changed.kind == DiffLine::Kind::kAdded ? "+" : "-", changed.line.text, styles,
                     changed.lacks_newline ? "\\" : ""});
}

/// Padding follows the length of a word, so it counts only where no word changed.
std::vector<ChangeKey> keys_of_words(const Line& expected, const Line& actual) {
  const LineChanges changes = diff_words(expected, actual);
  std::vector<ChangeKey> keys;
  for (const WordChange& change : changes.words) {
    if (trim(change.expected) != trim(change.actual))
      keys.push_back(change_key({"word", trim(change.expected), trim(change.actual)}));
  }
  if (keys.empty() && !changes.words.empty()) {
    keys.push_back(
        change_key({"blanks", replace_all(replace_all(actual.text, " ", ""), "\t", "")}));
  }
  for (const StyleChange& change : changes.styles)
    keys.push_back(change_key({"style", trim(change.actual_text), change.expected, change.actual}));
  return keys;
}

void add_changes(const HunkPart& part, KeyedChanges& changes) {
  constexpr size_t kMostLinesSplit = 1000;
  for (const auto& [removed, added] : pair_lines(part)) {
    KeyedChange& change = changes.emplace_back();
    if (removed != nullptr) change.whole.push_back(key_of_line(*removed));
    if (added != nullptr) change.whole.push_back(key_of_line(*added));
    if (removed != nullptr && added != nullptr && changes.size() <= kMostLinesSplit)
      change.words = keys_of_words(removed->line, added->line);
  }
}

/// Rows as a transcript has them: one that is full goes on in the next.
std::vector<DiffLine> unwrapped(std::span<const DiffLine> rows, int columns) {
  std::vector<DiffLine> lines;
  bool goes_on = false;
  for (const DiffLine& row : rows) {
    if (!goes_on) lines.push_back({row.kind});
    Line& line = lines.back().line;
    const auto shift = static_cast<std::uint32_t>(line.text.size());
    for (const StyleSpan& span : row.line.styles)
      line.styles.push_back({span.begin + shift, span.end + shift, span.style});
    line.text += row.line.text;
    goes_on = pty::text_width(row.line.text) == columns;
  }
  return lines;
}

std::ptrdiff_t rows_gained(std::span<const HunkPart> parts) {
  std::ptrdiff_t gained = 0;
  for (const HunkPart& part : parts) gained += std::ssize(part.added) - std::ssize(part.removed);
  return gained;
}

/// Rows that left the top of a screen, or came back to it, for as many that changed further down.
bool only_scrolled(std::span<const HunkPart> parts) {
  const HunkPart& top = parts.front();
  if (!top.same.empty() || top.removed.empty() == top.added.empty()) return false;
  return rows_gained(parts) == 0;
}

/// A cursor follows the text when rows come or go above it, or its own row changes.
bool cursor_follows_text(const Screen& expected, const Screen& actual,
                         std::span<const HunkPart> parts) {
  const auto holds = [](size_t start, std::span<const DiffLine> rows, const Screen& screen) {
    const auto row = static_cast<size_t>(screen.cursor.row);
    return row >= start && row < start + rows.size();
  };
  return std::any_of(parts.begin(), parts.end(), [&](const HunkPart& part) {
    return holds(part.expected_start, part.removed, expected) ||
           holds(part.actual_start, part.added, actual) ||
           (part.removed.size() != part.added.size() &&
            expected.cursor.column == actual.cursor.column);
  });
}

/// A cause, until it is known what the others show.
struct Candidate {
  Cause cause;
  std::vector<KeyedChanges> groups;  ///< One for each hunk of a text, else one in all.
  bool repeats = false;

  size_t size() const {
    size_t count = 0;
    for (const KeyedChanges& group : groups) count += group.size();
    return count;
  }
};

KeyedChanges changes_of_screen(const ScreenPair& screens, bool& cursor_moved) {
  if (!screens.expected || !screens.actual) return {{{change_key({"screen", screens.place})}}};
  const Screen& expected = *screens.expected;
  const Screen& actual = *screens.actual;
  const Hunk rows = align_rows(screens);
  const std::vector<HunkPart> parts = parts_of(rows);
  KeyedChanges changes;
  for (const HunkPart& part : parts) {
    if (&part == &parts.front() && only_scrolled(parts)) continue;
    const std::vector<DiffLine> removed = unwrapped(part.removed, expected.size.columns);
    const std::vector<DiffLine> added = unwrapped(part.added, actual.size.columns);
    add_changes({.removed = removed, .added = added}, changes);
  }
  if (expected.size != actual.size) {
    const std::string sizes = format("{} {} {} {}", expected.size.columns, expected.size.rows,
                                     actual.size.columns, actual.size.rows);
    changes.push_back({{change_key({"size", sizes})}});
  }
  cursor_moved =
      expected.cursor_hidden != actual.cursor_hidden ||
      (expected.cursor != actual.cursor && !cursor_follows_text(expected, actual, parts));
  if (cursor_moved)
    changes.push_back({{change_key({"cursor", cursor_text(expected), cursor_text(actual)})}});
  return changes;
}

void find_changes(Candidate& candidate, bool is_alone) {
  const Difference& difference = *candidate.cause.difference;
  if (difference.screens) {
    candidate.groups = {changes_of_screen(*difference.screens, candidate.cause.cursor_moved)};
  } else if (difference.hunks.empty()) {
    candidate.groups = {{{{change_key(
        {"value", retake::to_json(difference.expected), retake::to_json(difference.actual)})}}}};
  } else {
    for (const Hunk& hunk : difference.hunks) {
      KeyedChanges& group = candidate.groups.emplace_back();
      if (is_alone) continue;
      for (const HunkPart& part : parts_of(hunk)) add_changes(part, group);
    }
  }
}

/// The changes that are shown so far, each with the cause that shows it.
class ShownChanges {
 public:
  /// Null where some of the group is new.
  Cause* cause_of(const KeyedChanges& group) const {
    Cause* first = nullptr;
    for (const KeyedChange& change : group) {
      Cause* cause = cause_of_keys(change.whole);
      if (cause == nullptr) cause = cause_of_keys(change.words);
      if (cause == nullptr) return nullptr;
      if (first == nullptr) first = cause;
    }
    return first;
  }

  void add(const KeyedChanges& group, Cause& cause) {
    for (const KeyedChange& change : group) {
      for (const ChangeKey key : change.whole) causes_.emplace(key, &cause);
      for (const ChangeKey key : change.words) causes_.emplace(key, &cause);
    }
  }

 private:
  Cause* cause_of_keys(const std::vector<ChangeKey>& keys) const {
    const auto is_shown = [&](ChangeKey key) { return causes_.contains(key); };
    if (keys.empty() || !std::all_of(keys.begin(), keys.end(), is_shown)) return nullptr;
    return causes_.at(keys.front());
  }

  std::unordered_map<ChangeKey, Cause*> causes_;
};

/// The place with the most changes goes first, and of equals a screen. What it shows is then left
/// out of the others.
void fold_repeats(const std::vector<Candidate*>& in_order) {
  for (Candidate* candidate : in_order) find_changes(*candidate, in_order.size() == 1);
  std::vector<Candidate*> ranked = in_order;
  const auto rank = [](const Candidate* one) {
    return std::pair(one->size(), one->cause.difference->screens != nullptr);
  };
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](const Candidate* a, const Candidate* b) { return rank(a) > rank(b); });
  ShownChanges shown;
  std::map<const Candidate*, Cause*> shown_by;
  for (Candidate* candidate : ranked) {
    Cause& cause = candidate->cause;
    const bool is_text = !cause.difference->screens && !cause.difference->hunks.empty();
    candidate->repeats = true;
    for (size_t index = 0; index < candidate->groups.size(); ++index) {
      if (Cause* other = shown.cause_of(candidate->groups[index])) {
        shown_by.emplace(candidate, other);
        continue;
      }
      candidate->repeats = false;
      if (is_text) cause.hunks.push_back(&cause.difference->hunks[index]);
    }
    for (const KeyedChanges& group : candidate->groups) {
      if (!candidate->repeats) shown.add(group, cause);
    }
  }
  for (const Candidate* candidate : in_order) {
    const auto found = shown_by.find(candidate);
    if (found != shown_by.end()) found->second->also_in.push_back(candidate->cause.place());
  }
}

}  // namespace

Explanation explain(const Comparison& comparison) {
  Explanation explanation;
  std::vector<Candidate> candidates;
  std::set<std::string> not_reached;
  for (const Difference& difference : comparison.differences) {
    const Cause cause{&difference};
    if (difference.not_reached) {
      std::string place = format("{}: {}", retake::name_of(difference.dimension), cause.place());
      if (not_reached.insert(place).second) explanation.not_reached.push_back(std::move(place));
    } else if (!difference.screens || candidates.empty() ||
               candidates.back().cause.difference->screens != difference.screens) {
      candidates.push_back({cause});
    }
  }
  // A change repeats only within a dimension, and within one file.
  std::map<std::pair<Dimension, std::string_view>, std::vector<Candidate*>> scopes;
  for (Candidate& candidate : candidates) {
    const Difference& difference = *candidate.cause.difference;
    scopes[{difference.dimension, difference.path}].push_back(&candidate);
  }
  for (const auto& [scope, members] : scopes) fold_repeats(members);
  for (Candidate& candidate : candidates) {
    if (!candidate.repeats) explanation.causes.push_back(std::move(candidate.cause));
  }
  return explanation;
}

}  // namespace retake::compare
