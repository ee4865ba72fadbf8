#include "base/os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/encoding.h"
#include "base/os/fd.h"
#include "base/os/memory.h"
#include "base/path.h"
#include "base/utf8.h"

namespace retake {
namespace {

std::vector<std::string> names_in(int folder) {
  std::vector<std::string> names;
  alignas(dirent64) char buffer[16384];
  ssize_t size = 0;
  while ((size = ::getdents64(folder, buffer, sizeof buffer)) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer + at);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  return names;
}

Fd open_folder_for_removal(int parent, const char* name) {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  Fd folder(::openat(parent, name, kFlags));
  if (!folder && errno == EACCES && ::fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW) == 0) {
    folder.reset(::openat(parent, name, kFlags));
  }
  if (folder) ::fchmod(folder.get(), 0700);
  return folder;
}

bool remove_leaf(int folder, const char* name) {
  return ::unlinkat(folder, name, AT_REMOVEDIR) == 0 || errno == ENOENT ||
         (errno == ENOTDIR && ::unlinkat(folder, name, 0) == 0);
}

constexpr std::string_view kTemporaryPrefix = ".retake-";
constexpr std::string_view kTemporarySuffix = ".tmp";

/// Creates `temporary` with the given content, locked for as long as the result lives. It gets its
/// name only once it is whole, where the filesystem can do that.
Result<Fd> write_temporary(const std::string& temporary, const std::string& name,
                           std::string_view bytes, mode_t mode, bool exact_mode) {
  const auto fill = [&](const Fd& file) -> Result<> {
    ::flock(file.get(), LOCK_EX);
    if (exact_mode) ::fchmod(file.get(), mode);
    return write_all(file.get(), bytes, name);
  };
  Fd file(::open(parent_path(temporary).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file) {
    RETAKE_TRY(fill(file));
    const std::string link = format("/proc/self/fd/{}", file.get());
    if (::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      return file;
    }
  }
  file.reset(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) return fail_errno("write", name);
  RETAKE_TRY(fill(file));
  return file;
}

}  // namespace

Result<std::string> read_all(int fd, std::string_view name, size_t limit) {
  const auto too_large = [&] {
    return fail(
        Error{format("cannot read {}: it is larger than the limit of {} bytes", name, limit),
              Status::kBadInput, EFBIG});
  };
  struct stat info {};
  const size_t expected = ::fstat(fd, &info) == 0 ? static_cast<size_t>(info.st_size) : 0;
  if (expected > limit) return too_large();
  std::string bytes;
  reserve_for_filling(bytes, expected + 1);
  bytes.resize(std::max<size_t>(expected + 1, 1024));
  size_t used = 0;
  for (;;) {
    if (used == bytes.size()) bytes.resize(used * 2);
    const ssize_t got = ::read(fd, bytes.data() + used, bytes.size() - used);
    if (got == 0) break;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return fail_errno("read", name);
    used += static_cast<size_t>(got);
    if (used > limit) return too_large();
  }
  bytes.resize(used);
  return bytes;
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return fail_errno("read", path);
  return read_all(file.get(), path, limit);
}

Result<std::string> read_text_file(const std::string& path, size_t limit) {
  auto bytes = read_file(path, limit);
  if (!bytes) {
    bytes.error().status = Status::kBadInput;
    return bytes;
  }
  auto text = decode_saved_text(std::move(*bytes));
  if (!text) return fail(Status::kBadInput, "{}: {}", path, text.error().message);
  return text;
}

Result<> write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, mode));
  if (!file) return fail_errno("write", path);
  return write_all(file.get(), bytes, path);
}

Result<> write_file_atomically(const std::string& path, std::string_view bytes, mode_t mode) {
  struct stat old {};
  const bool existed = ::stat(path.c_str(), &old) == 0;
  if (existed && !S_ISREG(old.st_mode)) return write_file(path, bytes);
  const std::string target = existed ? real_path(path).value_or(path) : path;
  const std::string temporary =
      join_path(parent_path(target),
                format("{}{}{}", kTemporaryPrefix, to_hex(random_bytes(6)), kTemporarySuffix));
  auto written =
      write_temporary(temporary, path, bytes, existed ? old.st_mode & 07777 : mode, existed);
  if (written && ::rename(temporary.c_str(), target.c_str()) != 0) {
    written = fail_errno("replace", path);
  }
  if (written) return {};
  ::unlink(temporary.c_str());
  return fail(written.error());
}

void remove_abandoned_writes(const std::string& folder) {
  for (const std::string& name : list_folder(folder).value_or(std::vector<std::string>{})) {
    if (!name.starts_with(kTemporaryPrefix) || !name.ends_with(kTemporarySuffix)) continue;
    const std::string path = join_path(folder, name);
    const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0) ::unlink(path.c_str());
  }
}

Result<> make_folders(const std::string& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) == 0) return {};
  if (errno == ENOENT && parent_path(path) != path) {
    RETAKE_TRY(make_folders(parent_path(path), mode));
    if (::mkdir(path.c_str(), mode) == 0) return {};
  }
  const int cause = errno;
  if (is_folder(path)) return {};
  return fail_errno("create the folder", path, cause);
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
  const Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return fail_errno("list", path);
  auto names = names_in(folder.get());
  std::sort(names.begin(), names.end());
  return names;
}

Result<> remove_tree(const std::string& path) {
  if (remove_leaf(AT_FDCWD, path.c_str())) return {};
  // One descriptor walks down and back up, so depth costs neither stack nor descriptors.
  Fd folder = open_folder_for_removal(AT_FDCWD, path.c_str());
  if (!folder) return fail_errno("remove", path);
  std::vector<std::vector<std::string>> pending{names_in(folder.get())};
  while (pending.size() > 1 || !pending.back().empty()) {
    if (pending.back().empty()) {
      pending.pop_back();
      folder.reset(::openat(folder.get(), "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      if (!remove_leaf(folder.get(), pending.back().back().c_str())) {
        return fail_errno("remove", path);
      }
      pending.back().pop_back();
    } else if (const char* name = pending.back().back().c_str(); remove_leaf(folder.get(), name)) {
      pending.back().pop_back();
    } else {
      folder = open_folder_for_removal(folder.get(), name);
      if (!folder) return fail_errno("remove", path);
      pending.push_back(names_in(folder.get()));
    }
  }
  if (!remove_leaf(AT_FDCWD, path.c_str())) return fail_errno("remove", path);
  return {};
}

bool path_exists(const std::string& path) {
  struct stat info {};
  return ::lstat(path.c_str(), &info) == 0;
}

bool is_folder(const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

}  // namespace retake
