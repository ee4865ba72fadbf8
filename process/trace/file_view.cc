#include "process/trace/file_view.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "base/path.h"
#include "process/trace/machine/stand_ins.h"

namespace retake::process::trace {
namespace {

std::optional<std::string> read_link_under(int folder, const char* path) {
  char target[PATH_MAX];
  const ssize_t size = ::readlinkat(folder, path, target, sizeof target);
  return size > 0 ? std::optional(std::string(target, size)) : std::nullopt;
}

}  // namespace

std::string FileView::path_of(const TracedThread& thread, int fd) {
  const std::string link = fd == AT_FDCWD ? thread.proc_path("cwd") : thread.descriptor_path(fd);
  std::string path = read_link_under(AT_FDCWD, link.c_str()).value_or("");
  if (!path.starts_with('/')) return "";
  struct stat file {};
  const bool removed =
      path.ends_with(" (deleted)") && ::stat(link.c_str(), &file) == 0 && file.st_nlink == 0;
  return removed ? "" : path;
}

std::string FileView::real_path_of(const std::string& path) const {
  const std::string real = stand_ins_ != nullptr ? stand_ins_->find(path, true) : "";
  return real.empty() ? path : real;
}

/// In /proc, "self" would name retake. It stays in the path, and its links are read for the thread.
std::optional<std::string> FileView::link_target(const TracedThread& thread,
                                                 const std::string& path) {
  if (path == "/usr" || is_within(path, "/lib") || is_within(path, "/usr/lib") ||
      is_within(path, "/usr/share")) {
    const auto [known, is_new] = installed_.try_emplace(path);
    if (is_new) known->second = read_link_under(root_.get(), real_path_of(path).c_str() + 1);
    return known->second;
  }
  if (!is_within(path, "/proc"))
    return read_link_under(root_.get(), real_path_of(path).c_str() + 1);
  std::string own;
  for (const std::string_view self : {"/proc/self", "/proc/thread-self"}) {
    if (is_within(path, self)) own = thread.proc_path(std::string_view(path).substr(self.size()));
  }
  auto target = read_link_under(root_.get(), own.empty() ? path.c_str() + 1 : own.c_str());
  if (!target) return std::nullopt;
  const bool is_path = target->starts_with('/') ? !target->ends_with(" (deleted)")
                                                : target->find(':') == std::string::npos;
  return is_path ? target : "";
}

std::string FileView::resolve(const TracedThread& thread, int folder, std::string_view path,
                              bool follow_last_link) {
  constexpr int kMostLinks = 40;
  if (!root_) root_.reset(::open(thread.proc_path("root").c_str(), O_PATH | O_CLOEXEC));
  std::string done;  // Empty for the root.
  if (!path.starts_with('/')) {
    done = path_of(thread, folder);
    if (done.empty()) return "";
    if (done == "/") done.clear();
  }
  std::string rest(path);
  int links = 0;
  for (size_t start = 0; (start = rest.find_first_not_of('/', start)) != std::string::npos;) {
    const size_t end = std::min(rest.find('/', start), rest.size());
    const std::string_view name = std::string_view(rest).substr(start, end - start);
    const size_t parent_size = done.size();
    start = end;
    if (name == ".." && !done.empty()) done.resize(done.rfind('/'));
    if (name == "." || name == "..") continue;
    done.append("/").append(name);
    if ((end == rest.size() && !follow_last_link) || links == kMostLinks) continue;
    if (const auto target = link_target(thread, done)) {
      if (target->empty()) return "";
      ++links;
      done.resize(target->starts_with('/') ? 0 : parent_size);
      rest = *target + rest.substr(end);
      start = 0;
    }
  }
  if (done.empty()) return "/";
  return stand_ins_ != nullptr ? stand_ins_->seen_path(std::move(done)) : done;
}

std::optional<struct stat> FileView::status(const std::string& resolved) const {
  struct stat file {};
  if (resolved.empty() || ::fstatat(root_.get(), real_path_of(resolved).c_str() + 1, &file,
                                    AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0) {
    return std::nullopt;
  }
  return file;
}

}  // namespace retake::process::trace
