#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "audit/git_command.h"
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

/// A path at which the tracked and unignored files are not those of a commit.
struct Difference {
  std::string path;
  std::string old;  ///< The commit's "MODE OBJECT", or empty where it lacks the path.
  bool is_submodule() const { return old.starts_with("160000"); }
};

/// What git knows of an audited folder, found without its hooks or filters. The folder need not be
/// the top of a repository, or in one. Paths count from `top`.
class Repository {
 public:
  /// `folder` is a real path.
  explicit Repository(std::string folder);

  const std::string& folder() const { return folder_; }
  /// The folder itself outside a repository.
  const std::string& top() const { return top_; }
  /// From `top` to `folder`, with a final slash; or empty.
  const std::string& prefix() const { return prefix_; }
  const std::string& git_folder() const { return git_folder_; }
  const std::string& common_folder() const { return common_folder_; }
  bool exists() const { return !git_folder_.empty(); }

  /// Empty outside a repository and before its first commit.
  std::string head_commit();
  /// The paths in the index. Later calls start no process.
  const Result<std::set<std::string>>& tracked();
  /// Whether the file is tracked, or no .gitignore leaves it out. Where the index cannot be read,
  /// a file that exists counts as tracked.
  bool cares_about(const std::string& path);
  /// The start of `path` that a .gitignore leaves out, or "".
  std::string ignored_part(const std::string& path);

  Result<std::string> resolve_commit(const std::string& revision);
  /// Each path of a commit to its "MODE OBJECT".
  Result<std::map<std::string, std::string>> files_of(const std::string& commit);
  /// As `git status` would see it: after the conversion of line ends, and by `core.fileMode`. A
  /// submodule that is edited or on another commit is one difference.
  Result<std::vector<Difference>> differences_from(const std::string& commit);
  /// Writes these files of the commit under `into`, and returns the path of an index of the whole
  /// commit, which lasts until the next call.
  Result<std::string> check_out(const std::string& commit, const std::vector<std::string>& paths,
                                const std::string& into);
  /// `file` is "MODE OBJECT".
  Result<std::string> content_of(const std::string& file);

 private:
  Result<std::string> ask_git(const GitCall& call);
  const fsdiff::Globs& ignore_file_in(const std::string& folder);
  Result<bool> submodule_differs(const Difference& recorded) const;

  std::string folder_;
  std::string top_;
  std::string prefix_;
  std::string git_folder_;
  std::string common_folder_;
  std::optional<BareGit> git_;
  std::map<std::string, fsdiff::Globs> ignore_files_;
  std::optional<Result<std::set<std::string>>> tracked_;
};

/// The OBJECT of "MODE OBJECT".
inline std::string object_of(const std::string& file) { return file.substr(file.find(' ') + 1); }

}  // namespace retake::audit
