#include "fsdiff/snapshot.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <ctime>

#include "base/path.h"
#include "base/text.h"
#include "fsdiff/folder_handle.h"
#include "fsdiff/globs.h"
#include "fsdiff/parallel.h"
#include "fsdiff/tree.h"

namespace retake::fsdiff {
namespace {

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
/// A tree within these is read again in full: a write through a mapping can leave no stamp.
constexpr size_t kSmallTreeEntries = 256;
constexpr std::int64_t kSmallTreeBytes = 4 << 20;
/// Reads wait for a batch that is worth threads, and hold their folders open meanwhile.
constexpr size_t kBatchFiles = 8192;
constexpr size_t kBatchFolders = 128;

constexpr std::string_view kIgnoredByDefault[] = {"~/.cache", "__pycache__"};
constexpr std::string_view kIgnoredOfGit[] = {"**/*.git/logs",
                                              "**/*.git/objects",
                                              "**/*.git/hooks/*.sample",
                                              "**/.git/worktrees/*/logs",
                                              "**/.git/modules/**/logs",
                                              "**/.git/modules/**/objects",
                                              "**/.git/modules/**/hooks/*.sample"};
constexpr std::string_view kGitIndexes[] = {"**/*.git/index", "**/.git/worktrees/*/index",
                                            "**/.git/modules/**/index"};

std::int64_t nanos_of(const timespec& time) { return time.tv_sec * kNanosPerSecond + time.tv_nsec; }

/// There a write through a mapping changes no time at all.
bool is_on_tmpfs(const std::string& path) {
  struct statfs filesystem {};
  return ::statfs(path.c_str(), &filesystem) == 0 && filesystem.f_type == TMPFS_MAGIC;
}

/// Adds `glob` unless it starts with the label of another root.
void add_for_root(Globs& globs, std::string_view glob, const Root& root) {
  const std::string sign = glob.starts_with('!') ? "!" : "";
  const std::string_view body = glob.substr(sign.size());
  if (root.top_only && body.starts_with(root.label)) {
    return globs.add(
        format("{}/{}", sign, body == root.label ? "*" : body.substr(root.label.size())));
  }
  const size_t colon = body.find(':');
  const bool of_root = body.starts_with("root_") && colon != std::string_view::npos &&
                       parse_integer(body.substr(5, colon - 5));
  if (!of_root && !body.starts_with("~/")) return globs.add(glob);
  const std::string_view label = body.substr(0, of_root ? colon + 1 : 2);
  const std::string_view rest = body.substr(label.size());
  if (label == root.label || (root.home && !of_root)) {
    globs.add(format("{}/{}", sign, rest.empty() ? "*" : rest));
  }
}

/// What the roots of one snapshot share.
struct SnapshotWork {
  const SnapshotOptions& options;
  Snapshot& snapshot;
  std::int64_t files_left;
  std::int64_t bytes_left;
  /// By the clock that stamps files, so that any later write gets this time or a later one.
  std::int64_t started_ns;
  std::optional<NormalizeHooks> filter;
};

/// Takes the snapshot of one root.
class TreeWalk {
 public:
  TreeWalk(SnapshotWork& work, const Root& root, const Tree* previous)
      : work_(work), previous_(previous) {
    tree_.root = root;
    for (const std::string_view glob : kIgnoredByDefault) add_for_root(ignore_, glob, root);
    if (!work.options.observe_git) {
      for (const std::string_view glob : kIgnoredOfGit) ignore_.add(glob);
    }
    for (const std::string& glob : root.ignore) ignore_.add(glob);
    for (const std::string& glob : root.names_only_globs) names_only_.add(glob);
    for (const std::string& glob : work.options.ignore) add_for_root(ignore_, glob, root);
    for (const std::string& glob : work.options.names_only) add_for_root(names_only_, glob, root);
    trusts_stamps_ =
        previous != nullptr &&
        (previous->entries.size() > kSmallTreeEntries || previous->bytes > kSmallTreeBytes) &&
        !is_on_tmpfs(root.path);
  }

  Tree run() {
    const Root& root = tree_.root;
    struct stat status {};
    const bool held = root.folder >= 0;
    const std::string name = root.path.ends_with('/') ? "." : std::string(base_name(root.path));
    const std::string path = held ? format("/proc/self/fd/{}/{}", root.folder, name) : root.path;
    int error = root.error;
    if (error == 0 && (held ? ::lstat : ::stat)(path.c_str(), &status) != 0) error = errno;
    if (error == ENOENT || error == ENOTDIR) return std::move(tree_);
    if (error != 0) status.st_mode = S_IFDIR;
    const Visit top{"", 0, false, root.names_only};
    add_entry(top, status);
    if (error != 0) {
      list(fail_errno("list", root.path, error), top);
    } else if (S_ISDIR(status.st_mode)) {
      list(FolderHandle::open_root(path, status.st_mode, root.disposable, !held), top);
    } else if (const auto folder = FolderHandle::open_root(parent_path(path), 0, false, true)) {
      inspect(*folder, name, status);
    }
    read_batch();
    std::erase_if(tree_.entries, [](const Entry& entry) { return entry.mode == 0; });
    return std::move(tree_);
  }

 private:
  using Folder = std::shared_ptr<FolderHandle>;
  struct Visit {
    std::string path;
    std::int64_t depth;
    bool ignored;
    bool names_only;
  };
  struct PendingRead {
    size_t entry;
    Folder folder;
    std::string name;
    Content::Pointer earlier;
  };

  void pass_limit(const char* limit) { work_.snapshot.limits_passed.insert(limit); }

  void add_entry(const Visit& visit, const struct stat& status) {
    const ChangeStamp stamp{status.st_ino, status.st_size, nanos_of(status.st_ctim),
                            nanos_of(status.st_mtim)};
    // Some filesystems keep whole seconds, or even ones only.
    const std::int64_t tick = status.st_ctim.tv_nsec == 0 ? 2 * kNanosPerSecond : 0;
    tree_.entries.push_back({.path = visit.path,
                             .mode = status.st_mode,
                             .stamp = stamp,
                             .names_only = visit.names_only,
                             .settled = stamp.changed_ns + tick < work_.started_ns});
  }

  /// The folder is the last entry, unless it is ignored.
  void list(const Result<Folder>& folder, const Visit& visit) {
    const size_t own = tree_.entries.size() - 1;
    const auto give_up = [&](int error) {
      if (error == ENOENT) return;
      tree_.unlisted.emplace(visit.path, "");
      if (!visit.ignored) tree_.entries[own].error = error;
    };
    const std::set<std::string>* const only = tree_.root.only_names;
    const auto names = !folder           ? fail(folder.error())
                       : only == nullptr ? (*folder)->names()
                                         : std::vector(only->begin(), only->end());
    if (!names) return give_up(names.error().error_number);
    for (const std::string& name : *names) {
      struct stat status {};
      if (::fstatat((*folder)->fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        give_up(errno);
      } else if (!visit_child(*folder, name, status, visit)) {
        tree_.unlisted.emplace(visit.path, name);
        return;
      }
    }
  }

  /// False where a limit ends the listing.
  bool visit_child(const Folder& folder, const std::string& name, const struct stat& status,
                   const Visit& parent) {
    const bool is_folder = S_ISDIR(status.st_mode);
    Visit visit{parent.path.empty() ? name : parent.path + "/" + name, parent.depth + 1, false,
                false};
    visit.ignored = ignore_.decide(visit.path, is_folder).value_or(parent.ignored);
    if (visit.ignored && !(is_folder && ignore_.may_except_under(visit.path))) return true;
    visit.names_only = tree_.root.top_only ||
                       names_only_.decide(visit.path, is_folder).value_or(parent.names_only);
    const bool too_deep = visit.depth > work_.options.limits.filesystem_depth;
    if (too_deep || (!visit.ignored && work_.files_left-- <= 0)) {
      pass_limit(too_deep ? "filesystem_depth" : "files");
      return false;
    }
    if (!visit.ignored) add_entry(visit, status);
    if (name == "index" && !is_folder) tree_.entries.back().is_git_index = is_git_index(visit.path);
    if (tree_.root.top_only) return true;
    if (is_folder) {
      list(folder->open_folder(name, status.st_mode), visit);
    } else {
      inspect(folder, name, status);
    }
    return true;
  }

  /// One that a glob of the scenario's brought back is a file like any other.
  bool is_git_index(const std::string& path) const {
    static const Globs kIndexes({std::begin(kGitIndexes), std::end(kGitIndexes)});
    return !work_.options.observe_git && kIndexes.decide(path, false).value_or(false) &&
           ignore_.decide(path, false).value_or(true);
  }

  /// Completes the last entry, now or with the next batch.
  void inspect(const Folder& folder, const std::string& name, const struct stat& status) {
    Entry& entry = tree_.entries.back();
    if (entry.names_only) return;
    if (S_ISLNK(status.st_mode)) {
      auto target = folder->link_target(name);
      if (target) entry.link_target = std::move(*target);
      if (!target) record_failure(entry, target.error());
    }
    if (!S_ISREG(status.st_mode)) return;

    const Entry* earlier = earlier_entry(entry.path);
    const bool untouched = earlier != nullptr && earlier->settled && earlier->stamp == entry.stamp;
    const bool is_view = !tree_.root.original.empty();
    if (is_view) {
      entry.content =
          previous_ == nullptr ? original_content(entry) : (untouched ? earlier->content : nullptr);
      if (entry.content) return;
    }
    if (entry.stamp.size > work_.bytes_left) return pass_limit("file_bytes");
    work_.bytes_left -= entry.stamp.size;
    tree_.bytes += entry.stamp.size;
    if (untouched && trusts_stamps_ && earlier->content) {
      entry.content = earlier->content;
    } else {
      queue({tree_.entries.size() - 1, folder, name, earlier ? earlier->content : nullptr});
    }
  }

  /// Paths must be asked for in the order of the walk.
  const Entry* earlier_entry(const std::string& path) {
    if (previous_ == nullptr) return nullptr;
    const std::vector<Entry>& entries = previous_->entries;
    while (earlier_ < entries.size() && walks_before(entries[earlier_].path, path)) ++earlier_;
    return earlier_ < entries.size() && entries[earlier_].path == path ? &entries[earlier_]
                                                                       : nullptr;
  }

  Content::Pointer original_content(const Entry& entry) const {
    std::string path = tree_.root.original + "/" + entry.path;
    struct stat status {};
    const bool same = ::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                      status.st_size == entry.stamp.size &&
                      nanos_of(status.st_mtim) == entry.stamp.modified_ns;
    return same ? Content::stored_at(std::move(path), status.st_size) : nullptr;
  }

  static void record_failure(Entry& entry, const Error& error) {
    entry.error = error.error_number;
    if (entry.error == ENOENT) entry.mode = 0;
  }

  void queue(PendingRead read) {
    const std::int64_t size = tree_.entries[read.entry].stamp.size;
    if (size > Content::kLargestKept && !work_.filter) {
      work_.filter = work_.options.filter_now();
      if (work_.snapshot.every_byte_counts) work_.filter->summarizes = false;
    }
    batch_bytes_ += size;
    if (batch_.empty() || batch_.back().folder != read.folder) ++batch_folders_;
    batch_.push_back(std::move(read));
    if (batch_.size() >= kBatchFiles || batch_folders_ >= kBatchFolders) read_batch();
  }

  Result<Content::Pointer> read_content(const PendingRead& read, const Entry& entry) const {
    RETAKE_ASSIGN(const Fd file, read.folder->open_file(read.name, entry.mode));
    const std::int64_t size = entry.stamp.size;
    if (size > Content::kLargestKept)
      return Content::summarize_now(file.get(), size, *work_.filter);
    return Content::keep(file.get(), size, work_.snapshot.store, read.earlier);
  }

  void read_batch() {
    for_each_file(batch_.size(), batch_bytes_, [&](size_t index) {
      Entry& entry = tree_.entries[batch_[index].entry];
      auto content = read_content(batch_[index], entry);
      if (content) entry.content = std::move(*content);
      if (!content) record_failure(entry, content.error());
    });
    batch_.clear();
    batch_bytes_ = batch_folders_ = 0;
  }

  SnapshotWork& work_;
  const Tree* previous_;
  size_t earlier_ = 0;
  bool trusts_stamps_ = false;
  Globs ignore_;
  Globs names_only_;
  Tree tree_;
  std::vector<PendingRead> batch_;
  std::uint64_t batch_bytes_ = 0;
  size_t batch_folders_ = 0;
};

}  // namespace

Snapshot take_snapshot(const std::vector<Root>& roots, const SnapshotOptions& options,
                       const Snapshot* previous) {
  Snapshot snapshot{.every_byte_counts = options.observe_git};
  snapshot.store = previous != nullptr && previous->store
                       ? previous->store
                       : std::make_shared<ContentStore>(options.scratch_folder);
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  SnapshotWork work{options,       snapshot, options.limits.files, options.limits.file_bytes,
                    nanos_of(now), {}};
  for (size_t i = 0; i < roots.size(); ++i) {
    const bool has_earlier = previous != nullptr && i < previous->trees.size();
    TreeWalk walk(work, roots[i], has_earlier ? previous->trees[i].get() : nullptr);
    snapshot.trees.push_back(std::make_shared<const Tree>(walk.run()));
  }
  return snapshot;
}

}  // namespace retake::fsdiff
