#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "schemas/capture.h"

namespace retake::compare {

enum class Verdict { kUnchanged, kAdded, kRemoved, kChanged, kTruncated, kUnknown };

/// "unchanged", "added", ...
std::string_view name_of(Verdict verdict);

struct DiffLine {
  enum class Kind { kSame, kRemoved, kAdded };
  Kind kind = Kind::kSame;
  Line line;
  bool lacks_newline = false;  ///< It ends its text, and the other text has a final newline.
};

/// Changed lines with up to three unchanged ones around them. Lines count from 0.
struct Hunk {
  size_t expected_start = 0;
  size_t actual_start = 0;
  std::vector<DiffLine> lines;
  std::string heading;  ///< The first line of the record whose later lines changed.
};

/// A stretch of a hunk: unchanged lines, then removed ones, then added ones. Any may be empty.
struct HunkPart {
  std::span<const DiffLine> same;
  std::span<const DiffLine> removed;
  std::span<const DiffLine> added;
  size_t expected_start = 0;  ///< Of `removed`.
  size_t actual_start = 0;    ///< Of `added`.

  bool has_change() const { return !removed.empty() || !added.empty(); }
};

/// The whole of a hunk, in order. The parts point into it.
std::vector<HunkPart> parts_of(const Hunk& hunk);

/// A screen of both runs. One of them may lack it.
struct ScreenPair {
  std::string place;
  std::optional<Screen> expected;
  std::optional<Screen> actual;
  bool with_styles = true;  ///< Whether they count.
};

/// "column 3, row 0", or "hidden".
std::string cursor_text(const Screen& screen);

/// One value or one text that differs. All of it is captured text, so escape it to show it.
struct Difference {
  Dimension dimension = Dimension::kTerminal;
  std::string place;  ///< Such as "stdout", "exit code", "screen edited", "notes.txt".
  Verdict verdict = Verdict::kChanged;  ///< Added, removed or changed.
  /// A text has hunks. Anything else has its two values, null for the side that lacks it.
  std::vector<Hunk> hunks;
  Json expected;
  Json actual;
  std::string path;                           ///< For the filesystem, the effect's path.
  std::shared_ptr<const ScreenPair> screens;  ///< Shared by all the differences of one screen.
  bool not_reached = false;  ///< It is there only since a failure ended the actual run early.
};

struct Comparison {
  /// Changed where any difference was seen, else truncated, else unknown.
  Verdict verdict = Verdict::kUnchanged;
  std::array<Verdict, 7> dimensions{};  ///< By Dimension. An ignored one is unknown.
  std::vector<Dimension> ignored;       ///< These do not count towards `verdict`.
  std::vector<Difference> differences;  ///< In order of dimension.
  std::vector<std::string> limitations;

  Verdict of(Dimension dimension) const { return dimensions[static_cast<size_t>(dimension)]; }
  /// Passed, failed or inconclusive.
  Status status() const;
};

/// For a capture with `from_rea_v2`, the caller first renders its frames into `terminal`. Only what
/// that format holds is then compared.
Comparison compare(const Capture& expected, const Capture& actual, const Ignored& ignored = {});

/// What `retake compare --json` prints.
Json to_json(const Comparison& comparison);

}  // namespace retake::compare
