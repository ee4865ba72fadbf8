#include "audit/view/changes.h"

#include <fcntl.h>

#include <map>

#include "audit/plain_file.h"
#include "base/os/files.h"
#include "base/path.h"
#include "fsdiff/tree.h"

namespace retake::audit {
namespace {

bool is_folder_status(const std::optional<struct stat>& status) {
  return status && S_ISDIR(status->st_mode);
}

bool is_mount_point(const std::string& path) {
  struct statx status {};
  return ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

class ChangeFinder {
 public:
  ChangeFinder(const View& view, const std::string& root, const fsdiff::Snapshot& first)
      : view_(view), root_(root) {
    for (const auto& tree : first.trees) {
      for (const fsdiff::Entry& entry : tree->entries) {
        if (!S_ISDIR(entry.mode)) at_start_[join_path(tree->root.seen_path, entry.path)] = &entry;
      }
    }
  }

  Changes find() {
    const sandbox::Throwaway& throwaway = view_.throwaway();
    const fsdiff::RunPaths run{std::string(fsdiff::kSandboxRoot)};
    for (const std::string& folder : throwaway.folders) {
      compare_folder(folder, throwaway.upper_layer(root_ + run.root, folder), true);
    }
    compare_home();
    for (const std::string& folder : {run.tmp(), std::string("/tmp"), std::string("/dev/shm")}) {
      walk_mount(folder, [&](const std::string& path, const struct stat& status) {
        if (S_ISREG(status.st_mode) && status.st_size > 0) changes_.temporary.push_back(path);
      });
    }
    return std::move(changes_);
  }

 private:
  /// The run may have closed a file to its owner. All of these are thrown away.
  void open_up(const std::string& path, const struct stat& status) const {
    const mode_t needed = S_ISDIR(status.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    if (S_ISLNK(status.st_mode) || (status.st_mode & needed) == needed) return;
    ::chmod((root_ + path).c_str(), (status.st_mode & ALLPERMS) | needed);
  }

  bool is_as_at_start(const std::string& path, const struct stat& status) const {
    const auto found = at_start_.find(path);
    const std::int64_t changed_ns = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
    return found != at_start_.end() && found->second->stamp.changed_ns == changed_ns &&
           found->second->stamp.size == status.st_size;
  }

  /// Only what the upper layer names can have changed, and only what the view lacks can be gone.
  void compare_folder(const std::string& folder, const std::string& upper, bool existed) {
    if (const auto status = status_of(root_ + folder)) open_up(folder, *status);
    const auto written = list_folder(upper);
    if (!written) return changes_.unread.push_back(folder);
    const std::set<std::string> touched(written->begin(), written->end());
    std::set<std::string> names = existed ? view_.original_names(folder) : std::set<std::string>();
    names.insert(touched.begin(), touched.end());
    for (const std::string& name : names) {
      const std::string path = join_path(folder, name);
      const auto now = status_of(root_ + path);
      if (!now && errno != ENOENT) return changes_.unread.push_back(folder);
      if (now && !touched.contains(name)) continue;
      const std::string original = existed ? view_.original(path) : "";
      const auto before = status_of(original);
      const bool is_replaced = before && now && is_folder_status(before) != is_folder_status(now);
      if (before && (!now || is_replaced)) add_deleted(path);
      if (is_folder_status(now)) {
        compare_folder(path, join_path(upper, name), is_folder_status(before));
      } else if (now) {
        compare_file(path, *now, is_replaced ? "" : original);
      }
    }
  }

  void compare_file(const std::string& path, const struct stat& now, const std::string& original) {
    const auto before = status_of(original);
    if (before && before->st_mode == now.st_mode && is_same_file(original, root_ + path)) return;
    changes_.files.push_back({before ? FileChange::Kind::kModified : FileChange::Kind::kCreated,
                              path, is_as_at_start(path, now)});
    open_up(path, now);
  }

  void add_deleted(const std::string& path) {
    const auto status = status_of(view_.original(path));
    if (!status) return;
    if (!S_ISDIR(status->st_mode))
      return changes_.files.push_back({FileChange::Kind::kDeleted, path});
    for (const std::string& name : view_.original_names(path)) add_deleted(join_path(path, name));
  }

  void compare_home() {
    const std::string home = run_home();
    walk_mount(home, [&](const std::string& path, const struct stat& status) {
      // The first snapshot leaves out ~/.cache, where retake has put only links.
      const bool is_new = !at_start_.contains(path);
      if (is_as_at_start(path, status) ||
          (is_new && S_ISLNK(status.st_mode) && is_within(path, home + "/.cache"))) {
        return;
      }
      changes_.files.push_back(
          {is_new ? FileChange::Kind::kCreated : FileChange::Kind::kModified, path});
    });
    for (const auto& [path, entry] : at_start_) {
      if (is_within(path, home) && !path_exists(root_ + path)) {
        changes_.files.push_back({FileChange::Kind::kDeleted, path});
      }
    }
  }

  /// Visits all but folders, and leaves out what is mounted below.
  template <typename Visit>
  void walk_mount(const std::string& folder, const Visit& visit) {
    const auto top = status_of(root_ + folder);
    if (!top) return changes_.unread.push_back(folder);
    open_up(folder, *top);
    const auto step = [&](const std::string& reached, const struct stat& status) {
      const std::string path = reached.substr(root_.size());
      if (is_mount_point(reached)) return false;
      if (!S_ISDIR(status.st_mode)) visit(path, status);
      open_up(path, status);
      return true;
    };
    if (!walk_folder(root_ + folder, step)) changes_.unread.push_back(folder);
  }

  const View& view_;
  const std::string& root_;
  std::map<std::string, const fsdiff::Entry*> at_start_;
  Changes changes_;
};

}  // namespace

std::string_view name_of(FileChange::Kind kind) {
  constexpr std::string_view kWords[] = {"deleted", "modified", "created"};
  return kWords[static_cast<size_t>(kind)];
}

Changes find_changes(const View& view, const std::string& root, const fsdiff::Snapshot& first) {
  return ChangeFinder(view, root, first).find();
}

}  // namespace retake::audit
