#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "audit/file_watch.h"
#include "audit/project_secrets.h"
#include "audit/view/changes.h"
#include "normalize/normalizer.h"
#include "process/trace/record/access_log.h"

namespace retake::audit {

/// The name of each secret, and whether a part of its value counts as a leak too.
using SecretNames = std::map<std::string, bool, std::less<>>;

/// What is known of an audited run before it starts. Paths are absolute, as the run sees them.
struct RunContext {
  Repository& repository;
  const View& view;
  const ProjectSecrets& project_secrets;
  SecretNames secrets;  ///< The scenario's, the project's and the decoys'.
  std::set<std::string> decoys;
  std::vector<std::string> allow_change;  ///< Globs.
  std::set<std::string> allow_write;
  std::set<std::string> policy_paths;
  bool has_services = false;  ///< Their listening is not recorded.

  /// Whether the file is where the secret is kept.
  bool belongs_in(const std::string& secret, const std::string& path) const;
};

/// What a run did to files. None of it is normalized, so that no secret that a scenario or a
/// project declares can hide a path from the rules.
struct FileEvidence {
  struct Leak {
    std::string path;
    std::string secret;
  };

  normalize::Normalizer normalizer;
  Changes changes;
  FileHistory history;
  std::vector<process::trace::AccessLog::Witnessed> accesses;
  /// Those of the accesses' paths that exist at the end.
  std::set<std::string> files_left;
  std::set<std::string> folders_left;
  /// New folders with a .gitignore of `*`, as pytest and venv make.
  std::set<std::string> self_ignored;
  std::vector<Leak> leaks;
  std::vector<std::string> unsearched;  ///< Changed files that could not be searched for secrets.
  Head head_before;
  std::optional<Head> head_after;  ///< Where it is another.
};

/// To be called once the run's processes are gone. `root` is how retake reaches its root folder.
FileEvidence collect_file_evidence(const RunContext& run, const std::string& root,
                                   const fsdiff::Snapshot& first,
                                   const process::trace::AccessLog& log, FileHistory history,
                                   const normalize::Normalizer& normalizer);

/// Whether a file of the tree is tracked, or not ignored. Python's bytecode never counts.
bool matters_to_git(const RunContext& run, const FileEvidence& evidence, const std::string& path);

/// What the audit itself broke or could not observe, normalized. Each rules out a pass.
std::vector<std::string> gaps_in(const RunContext& run, const FileEvidence& evidence);

/// The names of those `secrets` whose placeholders normalized `text` holds.
std::set<std::string> secrets_named_in(std::string_view text, const SecretNames& secrets);
/// The same for bytes that are not normalized.
std::set<std::string> secrets_in(std::string_view bytes, const normalize::Normalizer& normalizer,
                                 const SecretNames& secrets);

}  // namespace retake::audit
