#include "base/path.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <vector>

#include "base/text.h"

namespace retake {

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/') || folder.empty()) return std::string(name);
  std::string path(folder);
  if (name.empty()) return path;
  if (!path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string clean_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  std::vector<std::string> kept;
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != ".." || !absolute) {
      kept.emplace_back(part);
    }
  }
  if (absolute) return "/" + join(kept, "/");
  return kept.empty() ? "." : join(kept, "/");
}

std::string absolute_path(std::string_view path) {
  if (path.starts_with('/')) return clean_path(path);
  char current[PATH_MAX];
  return clean_path(join_path(::getcwd(current, sizeof current) != nullptr ? current : "/", path));
}

bool is_within(std::string_view path, std::string_view folder) {
  if (folder.empty() || !path.starts_with(folder)) return false;
  return path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/';
}

std::string relative_path(std::string_view path, std::string_view folder) {
  std::string common(folder);
  std::string way;
  while (!is_within(path, common) && common.size() > 1) {
    common = parent_path(common);
    way += "../";
  }
  return clean_path("./" + way.append(path.substr(common.size())));
}

Result<std::string> real_path(const std::string& path) {
  char resolved[PATH_MAX];
  if (::realpath(path.c_str(), resolved) == nullptr) return fail_errno("resolve", path);
  return std::string(resolved);
}

std::string find_executable(std::string_view name, std::string_view folders) {
  for (const std::string_view folder : split(folders, ':')) {
    if (folder.empty()) continue;
    const std::string path = join_path(folder, name);
    struct stat info {};
    if (::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
        ::access(path.c_str(), X_OK) == 0) {
      return absolute_path(path);
    }
  }
  return {};
}

}  // namespace retake
