#include "fsdiff/folder_handle.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace retake::fsdiff {
namespace {

constexpr unsigned kPermissions = 07777;

bool change_mode_at(int folder, const std::string& name, unsigned mode) {
  return ::fchmodat(folder, name.c_str(), mode & kPermissions, AT_SYMLINK_NOFOLLOW) == 0;
}

Result<std::shared_ptr<FolderHandle>> open_folder_at(int parent, const std::string& name,
                                                     unsigned mode, bool lift_modes, int flags) {
  constexpr unsigned kNeeded = S_IRUSR | S_IXUSR;
  std::optional<unsigned> lifted;
  if (lift_modes && (mode & kNeeded) != kNeeded && change_mode_at(parent, name, mode | kNeeded)) {
    lifted = mode & kPermissions;
  }
  Fd fd(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags));
  if (fd) return std::make_shared<FolderHandle>(std::move(fd), lift_modes, lifted);
  const int error = errno;
  if (lifted) change_mode_at(parent, name, mode);
  return fail_errno("list", name, error);
}

}  // namespace

Result<std::shared_ptr<FolderHandle>> FolderHandle::open_root(const std::string& path,
                                                              unsigned mode, bool lift_modes,
                                                              bool may_be_link) {
  return open_folder_at(AT_FDCWD, path, mode, lift_modes, may_be_link ? 0 : O_NOFOLLOW);
}

FolderHandle::~FolderHandle() {
  if (mode_to_restore_) ::fchmod(fd(), *mode_to_restore_);
}

Result<std::vector<std::string>> FolderHandle::names() const {
  std::vector<std::string> names;
  alignas(dirent64) char buffer[32768];
  for (;;) {
    const ssize_t size = ::getdents64(fd(), buffer, sizeof buffer);
    if (size < 0) return fail_errno("list", "a folder");
    if (size == 0) break;
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer + at);
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

Result<std::shared_ptr<FolderHandle>> FolderHandle::open_folder(const std::string& name,
                                                                unsigned mode) const {
  return open_folder_at(fd(), name, mode, lift_modes_, O_NOFOLLOW);
}

Result<Fd> FolderHandle::open_file(const std::string& name, unsigned mode) const {
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  Fd file(::openat(fd(), name.c_str(), kFlags));
  int error = errno;
  if (!file && error == EACCES && lift_modes_ && change_mode_at(fd(), name, mode | S_IRUSR)) {
    file.reset(::openat(fd(), name.c_str(), kFlags));
    error = errno;
    change_mode_at(fd(), name, mode);
  }
  if (!file) return fail_errno("read", name, error);
  return file;
}

Result<std::string> FolderHandle::link_target(const std::string& name) const {
  char target[PATH_MAX];
  const ssize_t size = ::readlinkat(fd(), name.c_str(), target, sizeof target);
  if (size < 0) return fail_errno("read", name);
  return std::string(target, size);
}

}  // namespace retake::fsdiff
