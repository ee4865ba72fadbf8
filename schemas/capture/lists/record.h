#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "schemas/capture.h"
#include "schemas/capture/internal.h"
#include "schemas/capture/list_reader.h"

// Each other file in this folder has all about one kind of record: its Shape, `write_record`,
// `read_record`, and `listing_of`. A row of kRecordLists puts it into the capture.

namespace retake {

/// A record as lines that a person reads. Two records that differ never give the same lines.
using Listing = std::vector<std::string>;

/// Adds " (NOTE)" unless the note is the usual one.
inline std::string with_note(std::string line, const std::string& note, std::string_view usual) {
  return note == usual ? std::move(line) : format("{} ({})", line, note.empty() ? "-" : note);
}

inline std::string with_outcome(std::string line, EventOutcome outcome) {
  if (outcome == EventOutcome::kMatched) return line;
  return format("{} ({})", line, word_of(kOutcomeWords, outcome));
}

namespace shape::stored {
inline constexpr Shape kSmall = integer(0, std::numeric_limits<int>::max());
inline constexpr Shape kTextOrNull = either(kText, kNull);
inline constexpr Shape kStrings = list(kText);
}  // namespace shape::stored

}  // namespace retake
