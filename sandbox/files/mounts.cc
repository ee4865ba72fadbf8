#include "sandbox/files/mounts.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"

namespace retake::sandbox {
namespace {

constexpr std::uint64_t kInert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr int kDetachLazily = 2;  // MNT_DETACH, whose header clashes with <linux/mount.h>.
/// Where the run's tmpfs is mounted while the view is built. A part of it then covers this path.
constexpr const char* kStage = "/tmp";

bool set_mount_flags(int folder, const char* path, std::uint64_t set, std::uint64_t clear = 0) {
  mount_attr change{};
  change.attr_set = set;
  change.attr_clr = clear;
  // Otherwise what the host mounts later would appear here, and be writable.
  change.propagation = MS_PRIVATE;
  return ::syscall(SYS_mount_setattr, folder, path, AT_EMPTY_PATH | AT_RECURSIVE, &change,
                   sizeof change) == 0;
}

/// A copy of the mounts at `path` that is attached nowhere yet.
Fd copy_mounts(int folder, const std::string& path, std::uint64_t set, std::uint64_t clear = 0) {
  Fd tree(static_cast<int>(::syscall(SYS_open_tree, folder, path.c_str(),
                                     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE |
                                         (folder == AT_FDCWD ? 0 : AT_SYMLINK_NOFOLLOW))));
  if (tree && (set | clear) != 0 && !set_mount_flags(tree.get(), "", set, clear)) tree.reset();
  return tree;
}

/// A link at `path` is covered, not followed.
bool attach_mounts(const Fd& tree, const std::string& path) {
  return tree && ::syscall(SYS_move_mount, tree.get(), "", AT_FDCWD, path.c_str(),
                           MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

bool mount_new(const char* type, const std::string& path, unsigned long flags,
               const std::string& options) {
  return ::syscall(SYS_mount, type, path.c_str(), type, flags, options.c_str()) == 0;
}

/// In a user namespace, a new /proc or /sys must keep access times just as the host's does.
unsigned long access_time_flags_of(const char* path) {
  struct statvfs system {};
  if (::statvfs(path, &system) != 0) return 0;
  const unsigned long for_folders = (system.f_flag & ST_NODIRATIME) != 0 ? MS_NODIRATIME : 0;
  if ((system.f_flag & ST_NOATIME) != 0) return MS_NOATIME | for_folders;
  return ((system.f_flag & ST_RELATIME) != 0 ? MS_RELATIME : MS_STRICTATIME) | for_folders;
}

Result<> mount_kernel_files(const std::string& type, const std::string& path) {
  constexpr unsigned long kFlags = MS_NOSUID | MS_NOEXEC;
  bool mounted = true;
  if (type == "devpts") {
    mounted = mount_new("devpts", path, kFlags, "newinstance,ptmxmode=0666,mode=0620");
  } else if (type == "proc") {
    // The reaper has capabilities that its children lack, so this hides it from them.
    mounted = mount_new("proc", path, kFlags | MS_NODEV | access_time_flags_of("/proc"),
                        "hidepid=ptraceable");
  } else {
    // Where a container forbids this, the host's read-only one stays.
    mount_new("sysfs", path, kFlags | MS_NODEV | MS_RDONLY | access_time_flags_of("/sys"), "");
  }
  if (!mounted) return fail_errno("mount", format("a new {}", type));
  return {};
}

Result<Fd> make_overlay(const FileRules& view, const std::string& folder) {
  RETAKE_ASSIGN(const std::string point, mount_overlay(view.throwaway, view.host_root, folder));
  Fd tree = copy_mounts(AT_FDCWD, point, 0);
  // Left there, it would show the folder a second time, without what is hidden in it.
  if (!tree || ::syscall(SYS_umount2, point.c_str(), kDetachLazily) != 0) {
    return fail_errno("move the throw-away view of", folder);
  }
  return tree;
}

class ViewBuilder {
 public:
  ViewBuilder(const FileRules& view, const MountPlan& plan) : view_(view), plan_(plan) {}

  Result<> build() {
    RETAKE_TRY(take_from_host());
    const std::string options =
        format("size={},nr_inodes={},mode=0755", view_.tmp_bytes, view_.tmp_bytes / 1024 + 1024);
    if (!mount_new("tmpfs", kStage, MS_NOSUID | MS_NODEV, options)) {
      return fail_errno("mount", "a private /tmp");
    }
    stage_.reset(::open(kStage, O_PATH | O_CLOEXEC));
    ::umask(0);
    for (const auto& [path, mount] : plan_) RETAKE_TRY(place(path, mount));
    ::umask(022);
    return enter();
  }

 private:
  /// Copies are made first, since the private /tmp and the hidden folders will cover their sources.
  Result<> take_from_host() {
    for (const std::string& folder : view_.throwaway.folders) {
      RETAKE_ASSIGN(trees_[folder], make_overlay(view_, folder));
    }
    RETAKE_TRY(copy_all(Mount::Kind::kWritable, kInert, 0));
    const bool all_writable = plan_.at("/").kind == Mount::Kind::kWritable;
    if (!set_mount_flags(AT_FDCWD, "/", kInert | (all_writable ? 0 : MOUNT_ATTR_RDONLY))) {
      return fail_errno("make read-only", "the host's files");
    }
    // A device can be written on a read-only mount, but its mode and owner cannot.
    RETAKE_TRY(copy_all(Mount::Kind::kDevice, MOUNT_ATTR_RDONLY, MOUNT_ATTR_NODEV));
    RETAKE_TRY(copy_all(Mount::Kind::kReadable, all_writable ? MOUNT_ATTR_RDONLY : 0, 0));
    for (const auto& [path, mount] : plan_) {
      if (mount.kind == Mount::Kind::kHidden && !is_folder(path)) hidden_files_.insert(path);
    }
    return {};
  }

  Result<> copy_all(Mount::Kind kind, std::uint64_t set, std::uint64_t clear) {
    for (const auto& [path, mount] : plan_) {
      if (mount.kind != kind || path == "/") continue;
      Fd tree = copy_mounts(AT_FDCWD, mount.source, set, clear);
      // What has gone meanwhile, or is closed to this user, is out of the run's reach anyway.
      if (!tree && errno != ENOENT && errno != EACCES) return fail_errno("show", mount.source);
      trees_[path] = std::move(tree);
    }
    return {};
  }

  Result<> place(const std::string& path, const Mount& mount) {
    if (mount.is_own_file() && plan_.at(mount.parent).kind == Mount::Kind::kSkeleton) {
      return make_own_file(make_way_to(path, mount), mount);
    }
    if (mount.is_on_tmpfs()) RETAKE_TRY(make_on_tmpfs(path, mount));
    if (path == "/") {
      if (!mount.is_on_tmpfs()) return {};
      base_ = join_path(kStage, "root");
      ::mkdir(base_.c_str(), 0755);
    }
    const Fd& tree = trees_[path];
    const bool has_tree = mount.kind != Mount::Kind::kKernel && mount.kind != Mount::Kind::kLink;
    if (has_tree && !tree) return {};
    if (path != "/") make_mount_point(path, mount, tree);
    if (mount.kind == Mount::Kind::kLink) return {};
    if (mount.kind == Mount::Kind::kKernel) return mount_kernel_files(mount.source, base_ + path);
    if (attach_mounts(tree, base_ + path)) return {};
    const bool may_be_missing = mount.kind == Mount::Kind::kHidden || mount.is_own_file() ||
                                view_.guarded.contains(path) ||
                                view_.replaced_folders.contains(path);
    if (may_be_missing && (errno == ENOENT || errno == EACCES)) return {};
    // Docker makes a folder where it is asked to show a file that its host lacks.
    if (mount.is_own_file() && is_folder(base_ + path)) return {};
    return fail_errno("mount", path);
  }

  Result<> make_own_file(const std::string& name, const Mount& mount) const {
    if (mount.kind == Mount::Kind::kText) {
      const Fd file(::openat(stage_.get(), name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
      return write_all(file.get(), mount.source, name);
    }
    if (::symlinkat(mount.source.c_str(), stage_.get(), name.c_str()) == 0) return {};
    return fail_errno("link to", mount.source);
  }

  Result<> make_on_tmpfs(const std::string& path, const Mount& mount) {
    const std::string& name = names_[path] = std::to_string(names_.size());
    const bool is_scratch = mount.kind == Mount::Kind::kScratch;
    if (mount.is_own_file()) {
      RETAKE_TRY(make_own_file(name, mount));
    } else if (hidden_files_.contains(path)) {
      ::mknodat(stage_.get(), name.c_str(), S_IFREG, 0);
    } else if (mount.kind == Mount::Kind::kHidden) {
      ::mkdirat(stage_.get(), name.c_str(), 0);
    } else if (path == "/run") {
      for (const std::string& folder : view_.run_folders) {
        ::mkdirat(stage_.get(), (name + folder.substr(path.size())).c_str(),
                  folder == path ? 0755 : 0700);
      }
    } else {
      const bool is_shared_tmp = is_scratch && !is_within(path, view_.seen_root);
      ::mkdirat(stage_.get(), name.c_str(), is_shared_tmp ? 01777 : 0755);
      // As on any host, /dev/shm is then another file system than /dev.
      if (path == "/dev")
        mount_new("tmpfs", join_path(kStage, name), MS_NOSUID | MS_NODEV, "mode=0755");
    }
    Fd& tree = trees_[path] = copy_mounts(stage_.get(), name, is_scratch ? 0 : MOUNT_ATTR_RDONLY);
    if (!tree) return fail_errno("prepare", path);
    return {};
  }

  /// For a path whose nearest mount is on the tmpfs. Returns its name there.
  std::string make_way_to(const std::string& path, const Mount& mount) {
    const std::string& top = names_.at(mount.parent);
    if (plan_.at(mount.parent).kind == Mount::Kind::kHidden) {
      ::fchmodat(stage_.get(), top.c_str(), 0111, 0);
    }
    std::string name = join_path(top, relative_path(path, mount.parent));
    // The folders on the way stand for the host's, which cannot be written.
    for (size_t end = name.find('/', top.size() + 1); end != std::string::npos;
         end = name.find('/', end + 1)) {
      ::mkdirat(stage_.get(), name.substr(0, end).c_str(), 0555);
    }
    return name;
  }

  /// A failure shows when the mount is attached.
  void make_mount_point(const std::string& path, const Mount& mount, const Fd& tree) {
    const Mount& above = plan_.at(mount.parent);
    if (!above.is_on_tmpfs()) {
      // The scenario has made the host's own /tmp writable.
      if (path == view_.seen_root) (void)make_folders(base_ + path, 0755);
      return;
    }
    const std::string name = make_way_to(path, mount);
    struct stat info {};
    if (mount.kind == Mount::Kind::kLink) {
      [[maybe_unused]] const int made =
          ::symlinkat(mount.source.c_str(), stage_.get(), name.c_str());
    } else if (tree && ::fstat(tree.get(), &info) == 0 && !S_ISDIR(info.st_mode)) {
      ::mknodat(stage_.get(), name.c_str(), S_IFREG, 0);
    } else {
      ::mkdirat(stage_.get(), name.c_str(), 0555);
    }
  }

  Result<> enter() const {
    if (!base_.empty() &&
        (::chdir(base_.c_str()) != 0 || ::syscall(SYS_pivot_root, ".", ".") != 0 ||
         ::syscall(SYS_umount2, ".", kDetachLazily) != 0)) {
      return fail_errno("enter", "the narrowed view");
    }
    if (::chdir("/") != 0) return fail_errno("enter", "the sandbox");
    return {};
  }

  const FileRules& view_;
  const MountPlan& plan_;
  Fd stage_;
  std::string base_;  ///< Where the future root is; empty where the host's stays.
  std::map<std::string, Fd> trees_;
  std::map<std::string, std::string> names_;  ///< On the tmpfs, by path in the view.
  std::set<std::string> hidden_files_;
};

}  // namespace

Result<> mount_in_reaper(const FileRules& view, const MountPlan& plan) {
  return ViewBuilder(view, plan).build();
}

Result<> seal_proc_in_reaper(bool is_root) {
  for (const char* path : {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs",
                           "/proc/acpi", "/proc/scsi", "/proc/asound", "/proc/dynamic_debug"}) {
    if (!attach_mounts(copy_mounts(AT_FDCWD, path, MOUNT_ATTR_RDONLY), path) && errno != ENOENT) {
      return fail_errno("make read-only", path);
    }
    // The others are root's alone, who needs no capability to write them.
    if (!is_root) break;
  }
  return {};
}

}  // namespace retake::sandbox
