#include "audit/view/patch_layer.h"

#include "audit/plain_file.h"
#include "base/os/files.h"
#include "base/path.h"

namespace retake::audit {

Result<PatchLayer> PatchLayer::create() {
  PatchLayer layer;
  RETAKE_ASSIGN(layer.scratch_, fsdiff::RunRoot::create());
  return layer;
}

/// The view takes a folder's mode from its topmost layer.
bool PatchLayer::make_folder(const std::string& path) {
  if (path == "/") return true;
  if (!make_folder(parent_path(path))) return false;
  const std::string own = root() + path;
  if (const auto status = status_of(own)) return S_ISDIR(status->st_mode);
  const auto real = status_of(path);
  const mode_t mode = real && S_ISDIR(real->st_mode) ? real->st_mode & ACCESSPERMS : 0755;
  // Where these fail, so does what is put into the folder.
  ::mkdir(own.c_str(), S_IRWXU);
  ::chmod(own.c_str(), mode | S_IRWXU);
  return true;
}

bool PatchLayer::is_free(const std::string& path) {
  return make_folder(parent_path(path)) && !path_exists(root() + path);
}

Result<> PatchLayer::add_folder(const std::string& path) {
  if (make_folder(path) && !is_folder(root() + path)) return fail_errno("copy", path);
  return {};
}

Result<> PatchLayer::add_copy(const std::string& path, const std::string& from) {
  return is_free(path) ? copy_file(from, root() + path) : Result<>();
}

Result<> PatchLayer::add_text(const std::string& path, std::string_view text) {
  return is_free(path) ? write_file(root() + path, text) : Result<>();
}

/// To overlayfs, the device 0:0 is a removed file. Anyone may make one.
Result<> PatchLayer::add_removal(const std::string& path) {
  if (!is_free(path) || ::mknod((root() + path).c_str(), S_IFCHR, 0) == 0) return {};
  return fail_errno("leave out of the throw-away view", path);
}

std::string PatchLayer::find(const std::string& path) const {
  std::string own = root() + path;
  if (const auto status = status_of(own)) return S_ISCHR(status->st_mode) ? "" : own;
  return errno != ENOTDIR && path_exists(path) ? path : "";
}

}  // namespace retake::audit
