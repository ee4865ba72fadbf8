#pragma once

#include <optional>
#include <set>
#include <string>

#include "audit/repository.h"

namespace retake::audit {

/// What was in the audited folder when the run began.
struct TreeFacts {
  struct Diff {
    std::string base;  ///< The commit.
    std::string sha256;
    size_t files = 0;
  };

  std::string top;  ///< Of the repository.
  std::string sha256;
  size_t files = 0;
  std::string commit;  ///< Empty where there is none.
  /// Whether the repository's tracked and unignored files are those of the commit, where git could
  /// tell.
  std::optional<bool> matches_commit;
  std::optional<Diff> diff;
};

/// Hashes every file and link but for `.git` and the absolute paths in `left_out`. `base` is a
/// commit, or empty. docs/auditing.md defines both digests.
Result<TreeFacts> digest_tree(Repository& repository, const std::string& base,
                              const std::set<std::string>& left_out);

}  // namespace retake::audit
