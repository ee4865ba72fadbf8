#pragma once

#include <string>
#include <vector>

#include "fsdiff/snapshot.h"
#include "schemas/capture.h"

namespace retake::fsdiff {

/// What differs once normalized, in order of root and path. Nothing is said of a place that either
/// snapshot did not see.
std::vector<FileEffect> effects(const Snapshot& before, const Snapshot& after,
                                const NormalizeHooks& filter);

/// The places where a change between the two may have been missed, limits apart.
std::vector<Unobserved> unobserved(const Snapshot& before, const Snapshot& after,
                                   const NormalizeHooks& filter);

struct SmallTexts {
  std::vector<std::string> texts;  ///< Each starts with a line that has the file's path.
  bool is_all = true;
};

/// The small text files that were written since `before`, up to `most_bytes` in all, and those such
/// as `.env` that hold secrets by convention. They are not normalized.
SmallTexts small_texts(const Snapshot& before, const Snapshot& after, size_t most_bytes);

/// Every entry, for the evidence. This hashes each file, which `effects` does not.
std::vector<FileRecord> records(const Snapshot& snapshot, const NormalizeHooks& filter);

}  // namespace retake::fsdiff
