#include "fsdiff/run_root.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::fsdiff {
namespace {

/// The one folder of this user's roots in each place that may hold them. All are as long as the
/// parent of kSandboxRoot.
std::vector<std::string> root_parents() {
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::string user(7, '0');
  uid_t left = ::geteuid();
  for (auto digit = user.rbegin(); left != 0; ++digit, left /= kDigits.size()) {
    *digit = kDigits[left % kDigits.size()];
  }
  return {"/tmp/retake-" + user, "/var/tmp/rt-" + user, "/dev/shm/rt-" + user};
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
    // A leading letter keeps the name from looking like a number, or like a pid.
    const std::string root = format("{}/r{}", parent, to_hex(random_bytes(3)).substr(1));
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

/// Makes a folder whose mode does not depend on retake's umask.
bool make_plain_folder(int parent, const char* name) {
  return ::mkdirat(parent, name, 0755) == 0 && ::fchmodat(parent, name, 0755, 0) == 0;
}

Result<Fd> enter_folder(int parent, const std::string& name, std::string_view shown) {
  make_plain_folder(parent, name.c_str());
  Fd folder(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (folder) return folder;
  if (errno != ENOTDIR && errno != ELOOP) return fail_errno("create", shown);
  return fail(Status::kBadInput, "cannot create {}: {} is a link or a file, not a folder", shown,
              name);
}

Result<> create_regular_file(int folder, const std::string& name, std::string_view bytes,
                             unsigned mode, std::string_view shown) {
  ::unlinkat(folder, name.c_str(), 0);
  const Fd file(::openat(folder, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return fail_errno("create", shown);
  RETAKE_TRY(write_all(file.get(), bytes, shown));
  ::fchmod(file.get(), mode);
  return {};
}

Result<> create_link(int folder, const std::string& name, const std::string& target,
                     std::string_view shown) {
  ::unlinkat(folder, name.c_str(), 0);
  if (::symlinkat(target.c_str(), folder, name.c_str()) != 0) return fail_errno("create", shown);
  return {};
}

/// Modes are reduced to what git keeps, so that a checkout's umask never reaches a baseline.
Result<> copy_source(const std::string& source, bool top, int folder, const std::string& name,
                     std::optional<unsigned> mode) {
  struct stat info {};
  if ((top ? ::stat(source.c_str(), &info) : ::lstat(source.c_str(), &info)) != 0) {
    return fail_errno("read", source);
  }
  if (S_ISLNK(info.st_mode)) {
    std::string target(static_cast<size_t>(info.st_size), '\0');
    if (::readlink(source.c_str(), target.data(), target.size()) < 0) {
      return fail_errno("read", source);
    }
    return create_link(folder, name, target, name);
  }
  if (S_ISREG(info.st_mode)) {
    RETAKE_ASSIGN(const std::string bytes, read_file(source));
    const unsigned usual = (info.st_mode & S_IXUSR) != 0 ? 0755 : 0644;
    return create_regular_file(folder, name, bytes, mode.value_or(usual), name);
  }
  if (!S_ISDIR(info.st_mode)) {
    return fail(Status::kBadInput, "cannot copy {}: it is not a file, a folder or a link", source);
  }
  RETAKE_ASSIGN(const auto children, list_folder(source));
  RETAKE_ASSIGN(const Fd copy, enter_folder(folder, name, name));
  for (const std::string& child : children) {
    if (child == ".retake") continue;  // The last run's captures are no input.
    RETAKE_TRY(copy_source(join_path(source, child), false, copy.get(), child, std::nullopt));
  }
  if (mode) ::fchmod(copy.get(), *mode);
  return {};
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
    std::unique_ptr<RunRoot> workspace(new RunRoot(root->path, std::move(root->lock)));
    for (const char* name : {"work", "home", "tmp"}) {
      if (!make_plain_folder(workspace->lock_.get(), name)) {
        return fail_errno("create", join_path(root->path, name));
      }
    }
    return workspace;
  }
  return fail(*first_error);
}

RunRoot::RunRoot(std::string root, Fd lock) : paths_{std::move(root)}, lock_(std::move(lock)) {}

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

Result<> place_file(const std::string& folder, std::string_view path, const FileEntry& entry) {
  const std::string clean = clean_path(path);
  const auto parts = split(clean, '/');
  if (parts.front().empty() || parts.front() == "..") {
    return fail(Status::kBadInput, "the path {} leads outside the workspace", path);
  }
  Fd parent(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!parent) return fail_errno("open", folder);
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    RETAKE_ASSIGN(parent, enter_folder(parent.get(), std::string(parts[i]), path));
  }
  const std::string name(parts.back());
  if (entry.kind == FileEntry::Kind::kFrom) {
    return copy_source(entry.value, true, parent.get(), name, entry.mode);
  }
  if (entry.kind == FileEntry::Kind::kSymlink) {
    return create_link(parent.get(), name, entry.value, path);
  }
  if (path.ends_with('/') && entry.value.empty()) {
    RETAKE_ASSIGN(const Fd made, enter_folder(parent.get(), name, path));
    if (entry.mode) ::fchmod(made.get(), *entry.mode);
    return {};
  }
  return create_regular_file(parent.get(), name, entry.value, entry.mode.value_or(0644), path);
}

}  // namespace retake::fsdiff
