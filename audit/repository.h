#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"
#include "fsdiff/globs.h"

namespace retake::audit {

struct Head {
  std::string branch;  ///< Such as "refs/heads/main"; empty where HEAD is detached.
  std::string commit;  ///< Empty before the first one.
  bool operator==(const Head&) const = default;
};

/// Whether a path names a loose object or a pack of any repository.
bool is_git_object(std::string_view path);

/// Reads files alone. `common` holds the refs, and is `git_folder` but for a linked worktree.
Head read_head(const std::string& git_folder, const std::string& common);

/// What git knows of an audited folder, found without its configuration or hooks. Paths count from
/// that folder, which need not be the top of a repository, or in one.
class Repository {
 public:
  explicit Repository(std::string folder);

  const std::string& folder() const { return folder_; }
  bool exists() const { return !git_folder_.empty(); }
  /// Empty outside a repository and before its first commit.
  std::string head_commit() const;
  /// Whether the file is tracked, or no .gitignore leaves it out. Where the index cannot be read,
  /// a file that exists counts as tracked.
  bool cares_about(const std::string& path);

  Result<std::string> resolve_commit(const std::string& revision) const;
  /// Each path of a commit to its "MODE OBJECT".
  Result<std::map<std::string, std::string>> files_of(const std::string& commit) const;

 private:
  Result<std::string> ask_git(const std::vector<std::string>& arguments) const;
  bool is_ignored(const std::string& path);
  const fsdiff::Globs& ignore_file_in(const std::string& folder);

  std::string folder_;
  std::string top_;
  std::string prefix_;  ///< From `top_` to `folder_`, with a final slash; or empty.
  std::string git_folder_;
  std::string common_folder_;
  std::map<std::string, fsdiff::Globs> ignore_files_;
  std::optional<Result<std::set<std::string>>> tracked_;
};

}  // namespace retake::audit
