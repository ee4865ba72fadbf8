#include "audit/plain_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/files.h"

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

}  // namespace retake::audit
