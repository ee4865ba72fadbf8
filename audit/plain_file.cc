#include "audit/plain_file.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/os/files.h"
#include "base/path.h"

namespace retake::audit {

Result<Fd> open_if_plain(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return fail_errno("read", path);
  if (!S_ISREG(status.st_mode)) return fail_errno("read", path, EINVAL);
  Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) return fail_errno("read", path);
  return file;
}

std::string read_if_plain(const std::string& path, size_t limit) {
  const Result<Fd> file = open_if_plain(path);
  return file ? read_all(file->get(), path, limit).value_or("") : "";
}

Result<> read_in_pieces(const std::string& path,
                        const std::function<void(std::string_view)>& take) {
  RETAKE_ASSIGN(const Fd file, open_if_plain(path));
  char buffer[65536];
  for (;;) {
    const ssize_t got = ::read(file.get(), buffer, sizeof buffer);
    if (got == 0) return {};
    if (got < 0 && errno != EINTR) return fail_errno("read", path);
    if (got > 0) take({buffer, static_cast<size_t>(got)});
  }
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::string link_target_of(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t size = ::readlink(path.c_str(), target, sizeof target);
  return {target, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

bool is_same_file(const std::string& a, const std::string& b) {
  constexpr mode_t kCompared = S_IFMT | S_IRUSR | S_IXUSR;
  const auto first = status_of(a);
  const auto second = status_of(b);
  if (!first || !second || ((first->st_mode ^ second->st_mode) & kCompared) != 0) return false;
  if (!S_ISREG(first->st_mode)) return link_target_of(a) == link_target_of(b);
  const Result<Fd> other = open_if_plain(b);
  bool same = other && first->st_size == second->st_size;
  std::string theirs;
  const auto compare = [&](std::string_view piece) {
    theirs.resize(piece.size());
    same = same && ::read(other->get(), theirs.data(), piece.size()) == std::ssize(piece) &&
           theirs == piece;
  };
  return same && read_in_pieces(a, compare) && same;
}

Result<> copy_file(const std::string& from, const std::string& to) {
  const auto status = status_of(from);
  if (!status) return fail_errno("read", from);
  if (S_ISLNK(status->st_mode)) {
    if (::symlink(link_target_of(from).c_str(), to.c_str()) != 0) return fail_errno("create", to);
    return {};
  }
  RETAKE_ASSIGN(const Fd source, open_if_plain(from));
  const Fd copy(::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  ssize_t sent = copy ? 1 : -1;
  while (sent > 0) sent = ::sendfile(copy.get(), source.get(), nullptr, 1 << 30);
  const timespec times[] = {status->st_atim, status->st_mtim};
  if (sent < 0 || ::fchmod(copy.get(), status->st_mode & ACCESSPERMS) != 0 ||
      ::futimens(copy.get(), times) != 0) {
    return fail_errno("copy", from);
  }
  return {};
}

Result<> walk_folder(const std::string& folder, const EntryVisitor& visit) {
  RETAKE_ASSIGN(const std::vector<std::string> names, list_folder(folder));
  Result<> whole;
  for (const std::string& name : names) {
    const std::string path = join_path(folder, name);
    const auto status = status_of(path);
    Result<> part = status ? Result<>() : fail_errno("read", path);
    if (status && visit(path, *status) && S_ISDIR(status->st_mode)) part = walk_folder(path, visit);
    if (whole) whole = std::move(part);
  }
  return whole;
}

}  // namespace retake::audit
