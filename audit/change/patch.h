#pragma once

#include <string>
#include <vector>

#include "audit/file_evidence.h"

namespace retake::audit {

/// A run's changes to tracked and unignored files, for `git apply`.
struct Patch {
  std::string text;
  std::vector<std::string> left_out;  ///< Files that hold a secret, normalized.
};

/// `root` is how retake reaches the run's root folder.
Result<Patch> make_patch(const RunContext& run, const FileEvidence& files, const std::string& root);

}  // namespace retake::audit
