#include "capture/plan/safe_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace retake::capture {
namespace {

/// /proc/PID, where retake's own environment and memory are.
bool is_of_a_process(std::string_view path) {
  constexpr std::string_view kProc = "/proc/";
  return path.starts_with(kProc) && path.find_first_of("123456789") == kProc.size();
}

Result<Fd> open_folder_without_links(const std::string& top, std::string_view path) {
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;
  Fd folder(::open((top + "/").c_str(), kFlags));
  if (!folder) return fail_errno("read", "it");
  for (const std::string_view name : split(path, '/')) {
    if (name.empty()) continue;
    Fd next(::openat(folder.get(), std::string(name).c_str(), kFlags | O_NOFOLLOW));
    if (!next) return fail_errno("read", "it");
    folder = std::move(next);
  }
  return folder;
}

std::string name_in_folder(const std::string& path) {
  return path.ends_with('/') ? "." : std::string(base_name(path));
}

}  // namespace

SafeReader::SafeReader(Bounds bounds) : bounds_(std::move(bounds)) {}

std::string SafeReader::prefix_for(const std::string& path, Use use) const {
  const bool only_inside = is_within(path, bounds_.run_root) ||
                           sandbox::is_within_any(path, bounds_.view->throwaway.folders);
  if (use == Use::kResult || only_inside) return bounds_.mounts;
  const bool is_scratch = is_within(path, "/tmp") || is_within(path, "/dev/shm");
  const bool is_private = is_scratch && !sandbox::is_within_any(path, bounds_.view->writable);
  return use == Use::kRoot && is_private ? bounds_.mounts : "";
}

bool SafeReader::is_own(const std::string& path) const {
  return is_within(path, bounds_.run_root) || is_within(path, bounds_.working_directory);
}

bool SafeReader::allows(const sandbox::ResolvedPath& trail, Use use) const {
  const std::string& real = trail.real;
  if (is_within(real, bounds_.run_root)) return true;
  if (is_of_a_process(real)) return false;
  if (use != Use::kResult && bounds_.judged.contains(real)) return true;
  if (bounds_.view->hides(real)) return false;
  if (use != Use::kResult) return is_own(real) && !sandbox::holds_any(real, bounds_.view->hidden);
  // The links straight in the run's root are retake's.
  return is_own(real) || std::none_of(trail.links.begin(), trail.links.end(), [&](auto& link) {
           return is_own(link.first) && parent_path(link.first) != bounds_.run_root;
         });
}

Result<SafeReader::Found> SafeReader::find(const std::string& path, Use use) const {
  const sandbox::ResolvedPath trail = sandbox::follow_path(
      path, [&](const std::string& step) { return prefix_for(step, use) + step; });
  if (!allows(trail, use)) {
    return fail(Error{"it leads outside what the run may read", Status::kInconclusive, EXDEV});
  }
  const std::string prefix = prefix_for(trail.real, use);
  RETAKE_ASSIGN(Fd folder, open_folder_without_links(prefix, parent_path(trail.real)));
  struct stat info {};
  const std::string name = name_in_folder(trail.real);
  if (::fstatat(folder.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
    return fail_errno("read", "it");
  }
  if (S_ISLNK(info.st_mode)) return fail_errno("read", "it", ELOOP);
  return Found{std::move(folder), prefix + trail.real, is_within(trail.real, bounds_.run_root),
               is_within(trail.real, bounds_.working_directory)};
}

Result<std::string> SafeReader::read(const std::string& path, Use use, size_t limit) const {
  // A descriptor that retake was given may be a pipe, which has no path to resolve.
  const bool is_descriptor = path == "/dev/stdin" || parent_path(path) == "/dev/fd";
  if (use == Use::kSource && is_descriptor) return read_file(path, limit);
  RETAKE_ASSIGN(const Found found, find(path, use));
  // A FIFO that the target left would block retake for ever.
  const bool must_be_plain = use == Use::kResult || found.in_run_root || found.in_working_directory;
  const int flags = O_RDONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC | (must_be_plain ? O_NONBLOCK : 0);
  const Fd file(::openat(found.folder.get(), name_in_folder(found.path).c_str(), flags));
  if (!file) return fail_errno("read", "it");
  struct stat info {};
  if (must_be_plain && (::fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode))) {
    return fail(Status::kInconclusive, "it is not a plain file");
  }
  return read_all(file.get(), "it", limit);
}

bool SafeReader::exists(const std::string& path) const {
  const auto inside = [&](const std::string& step) { return bounds_.mounts + step; };
  const std::string folder = sandbox::follow_path(parent_path(path), inside).real;
  return path_exists(inside(join_path(folder, base_name(path))));
}

}  // namespace retake::capture
