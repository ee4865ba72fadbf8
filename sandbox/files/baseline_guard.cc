#include "sandbox/files/baseline_guard.h"

#include <sys/stat.h>

#include "base/os/files.h"
#include "base/path.h"
#include "sandbox/files/file_rules.h"

namespace retake::sandbox {
namespace {

/// Nothing for a link or a FIFO, which a run may have left in the file's place.
std::optional<std::string> plain_file_content(const std::string& path) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  auto content = read_file(path);
  return content ? std::optional(std::move(*content)) : std::nullopt;
}

}  // namespace

BaselineGuard::BaselineGuard(std::string path)
    : path_(std::move(path)), content_(plain_file_content(path_)), existed_(path_exists(path_)) {}

Result<bool> BaselineGuard::restore() const {
  const std::string folder = parent_path(path_);
  if (follow_path(folder).real != folder) {
    return fail(Status::kFailed, "the run put a link in the place of {}", folder);
  }
  if (plain_file_content(path_) == content_ && path_exists(path_) == existed_) return false;
  RETAKE_TRY(remove_tree(path_));
  if (content_) {
    RETAKE_TRY(make_folders(folder));
    RETAKE_TRY(write_file_atomically(path_, *content_));
  }
  return true;
}

}  // namespace retake::sandbox
