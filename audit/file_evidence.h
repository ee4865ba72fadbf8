#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "audit/repository.h"
#include "fsdiff/snapshot.h"
#include "normalize/normalizer.h"
#include "schemas/capture.h"
#include "schemas/problem.h"

namespace retake::audit {

/// What only the files that a run left can tell, and its capture cannot. All of it is normalized.
struct FileEvidence {
  struct Leak {
    std::string path;  ///< As an effect's.
    std::string secret;
  };
  std::vector<Leak> leaks;
  std::vector<std::string> unsearched;  ///< Changed files that could not be searched for secrets.
  /// Both are set where the run changed HEAD.
  std::optional<Head> head_before;
  std::optional<Head> head_after;
};

/// The names of those `secrets` whose placeholders `text` holds.
std::set<std::string> secrets_named_in(std::string_view text, const std::set<std::string>& secrets);

/// To be called once the run's processes are gone, while its folders still exist. Files at
/// `decoy_paths` hold a secret by design.
FileEvidence collect_file_evidence(const fsdiff::Snapshot& first, const fsdiff::Snapshot& last,
                                   const normalize::Normalizer& normalizer,
                                   const std::set<std::string>& secrets,
                                   const std::vector<std::string>& decoy_paths);

/// A file that could not be searched makes the audit inconclusive.
void note_unsearched(const FileEvidence& file_evidence, Capture& capture,
                     std::vector<Problem>& problems);

}  // namespace retake::audit
