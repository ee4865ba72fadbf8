#include "fsdiff/run_root.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "fsdiff/file_placer.h"

namespace retake::fsdiff {
namespace {

bool lets_programs_run(const std::string& parent) {
  struct statvfs system {};
  return ::statvfs(parent_path(parent).c_str(), &system) != 0 || (system.f_flag & ST_NOEXEC) == 0;
}

/// The one folder of this user's roots in each place that may hold them. The first three are as
/// long as the parent of kSandboxRoot. The others are for a host that lets no program run from
/// those.
std::vector<std::string> root_parents() {
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::string user(7, '0');
  uid_t left = ::geteuid();
  for (auto digit = user.rbegin(); left != 0; ++digit, left /= kDigits.size()) {
    *digit = kDigits[left % kDigits.size()];
  }
  std::vector<std::string> parents{"/tmp/retake-" + user, "/var/tmp/rt-" + user,
                                   "/dev/shm/rt-" + user};
  if (lets_programs_run(parents.front())) return parents;
  for (const char* variable : {"TMPDIR", "HOME"}) {
    const char* folder = std::getenv(variable);
    const auto real = real_path(folder != nullptr ? folder : "");
    if (real) parents.push_back(join_path(*real, ".retake-" + user));
  }
  std::stable_partition(parents.begin(), parents.end(), lets_programs_run);
  return parents;
}

Fd lock_folder(const std::string& path, int how) {
  Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (folder && ::flock(folder.get(), how) != 0) folder.reset();
  return folder;
}

/// A live run holds the lock of its root, so one that can be locked was left by a killed run.
void remove_abandoned_roots(const std::string& parent) {
  for (const std::string& name : list_folder(parent).value_or(std::vector<std::string>{})) {
    const std::string root = join_path(parent, name);
    if (const Fd lock = lock_folder(root, LOCK_EX | LOCK_NB)) (void)remove_tree(root);
  }
}

/// A leading letter keeps the name from looking like a number, or like a pid.
std::string new_root_path(const std::string& parent) {
  return format("{}/r{}", parent, to_hex(random_bytes(3)).substr(1));
}

struct LockedRoot {
  std::string path;
  Fd lock;
};

Result<LockedRoot> create_root_under(const std::string& parent) {
  // Another run may remove the parent as empty, or the root as abandoned, before it is locked.
  constexpr int kTries = 100;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    if (::mkdir(parent.c_str(), 0700) != 0) {
      if (errno != EEXIST) return fail_errno("create", parent);
      struct stat info {};
      if (::lstat(parent.c_str(), &info) != 0) continue;
      if (!S_ISDIR(info.st_mode) || info.st_uid != ::geteuid() || (info.st_mode & 077) != 0) {
        return fail(Status::kInconclusive, "{} is not this user's private folder", parent);
      }
      remove_abandoned_roots(parent);
    }
    const std::string root = new_root_path(parent);
    if (::mkdir(root.c_str(), 0700) != 0) {
      if (errno == ENOENT || errno == EEXIST) continue;
      return fail_errno("create", root);
    }
    Fd lock = lock_folder(root, LOCK_EX);
    if (!lock && errno != ENOENT) return fail_errno("lock", root);
    struct stat info {};
    if (lock && ::fstat(lock.get(), &info) == 0 && info.st_nlink > 0) {
      return LockedRoot{root, std::move(lock)};
    }
  }
  return fail_errno("create a folder in", parent, EAGAIN);
}

}  // namespace

Result<std::unique_ptr<RunRoot>> RunRoot::create() {
  std::optional<Error> first_error;
  for (const std::string& parent : root_parents()) {
    auto root = create_root_under(parent);
    if (!root) {
      if (!first_error) first_error = root.error();
      continue;
    }
    std::unique_ptr<RunRoot> made(new RunRoot(root->path, std::move(root->lock)));
    RETAKE_TRY(made->make_folders());
    return made;
  }
  return fail(*first_error);
}

RunRoot::RunRoot(std::string root, Fd lock) : paths_{std::move(root)}, lock_(std::move(lock)) {}

Result<> RunRoot::make_folders() {
  for (const char* name : {"work", "home", "tmp", "host"}) {
    if (!make_plain_folder(lock_.get(), name) && errno != EEXIST) {
      return fail_errno("create", join_path(paths_.root, name));
    }
  }
  return {};
}

Result<> RunRoot::renew() {
  RETAKE_ASSIGN(const std::vector<std::string> names, list_folder(paths_.root));
  for (const std::string& name : names) {
    const std::string path = join_path(paths_.root, name);
    const bool stays = (path == paths_.tmp() || path == paths_.host()) &&
                       list_folder(path) == std::vector<std::string>();
    if (!stays) RETAKE_TRY(remove_tree(path));
  }
  std::string renamed = new_root_path(parent_path(paths_.root));
  if (::renameat2(AT_FDCWD, paths_.root.c_str(), AT_FDCWD, renamed.c_str(), RENAME_NOREPLACE) !=
      0) {
    return fail_errno("rename", paths_.root);
  }
  paths_.root = std::move(renamed);
  return make_folders();
}

RunRoot::~RunRoot() { (void)remove(); }

Result<> RunRoot::remove() {
  if (!lock_) return {};
  auto removed = remove_tree(paths_.root);
  lock_.reset();
  ::rmdir(parent_path(paths_.root).c_str());
  return removed;
}

Result<std::string> RunRoot::keep() {
  const std::string parent = parent_path(paths_.root);
  const std::string kept =
      format("{}/retake-kept-{}", parent_path(parent), to_hex(random_bytes(4)));
  if (::rename(paths_.root.c_str(), kept.c_str()) != 0) return fail_errno("keep", paths_.root);
  lock_.reset();
  ::rmdir(parent.c_str());
  return kept;
}

// A run that may write to the host's /tmp leaves the empty mount point there.
bool runs_in_sandbox() { return is_folder(RunPaths{std::string(kSandboxRoot)}.work()); }

}  // namespace retake::fsdiff
