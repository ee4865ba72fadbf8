#include "fsdiff/file_placer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <functional>
#include <optional>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::fsdiff {
namespace {

/// One file, link or folder that an entry gives.
struct GivenFile {
  std::string path;
  mode_t type = S_IFREG;
  std::string_view content;      ///< The bytes, or the link's target.
  std::optional<unsigned> mode;  ///< As the scenario asks for it.
  bool executable = false;
};

using GivenFileVisitor = std::function<Result<>(const GivenFile&)>;

Result<std::string> read_link_text(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t size = ::readlink(path.c_str(), target, sizeof target);
  if (size < 0) return fail_errno("read", path);
  return std::string(target, size);
}

/// A folder comes after what it holds, since its mode may close it. Modes are reduced to what git
/// keeps, so that a checkout's umask never reaches a baseline.
Result<> visit_source(const std::string& source, bool top, GivenFile file,
                      const GivenFileVisitor& visit) {
  struct stat info {};
  if ((top ? ::stat(source.c_str(), &info) : ::lstat(source.c_str(), &info)) != 0) {
    return fail_errno("read", source);
  }
  file.type = info.st_mode & S_IFMT;
  file.executable = (info.st_mode & S_IXUSR) != 0;
  if (file.type == S_IFLNK || file.type == S_IFREG) {
    RETAKE_ASSIGN(const std::string content,
                  file.type == S_IFLNK ? read_link_text(source) : read_file(source));
    file.content = content;
    return visit(file);
  }
  if (file.type != S_IFDIR) {
    return fail(Status::kBadInput, "cannot copy {}: it is not a file, a folder or a link", source);
  }
  RETAKE_ASSIGN(const auto children, list_folder(source));
  for (const std::string& child : children) {
    if (child == ".retake") continue;  // The last run's captures are no input.
    const GivenFile inside{clean_path(join_path(file.path, child))};
    RETAKE_TRY(visit_source(join_path(source, child), false, inside, visit));
  }
  return visit(file);
}

Result<> visit_entry(std::string_view path, const FileEntry& entry, const GivenFileVisitor& visit) {
  GivenFile file{clean_path(path), S_IFREG, entry.value, entry.mode};
  if (const std::string_view first = split(file.path, '/').front();
      first.empty() || first == "..") {
    return fail(Status::kBadInput, "the path {} leads outside the workspace", path);
  }
  if (entry.kind == FileEntry::Kind::kFrom) return visit_source(entry.value, true, file, visit);
  if (entry.kind == FileEntry::Kind::kSymlink) {
    file.type = S_IFLNK;
  } else if (path.ends_with('/') && entry.value.empty()) {
    file.type = S_IFDIR;
  }
  return visit(file);
}

/// A new entry changes its folder's time. This puts that back, unless the folder is the user's.
class KeptFolderTime {
 public:
  explicit KeptFolderTime(int folder) : folder_(folder) {
    struct stat info {};
    is_given_ = ::fstat(folder, &info) == 0 && info.st_mtim.tv_sec == kGivenFileTime;
  }
  KeptFolderTime(const KeptFolderTime&) = delete;
  KeptFolderTime& operator=(const KeptFolderTime&) = delete;
  ~KeptFolderTime() {
    if (is_given_) set_given_time(folder_, ".");
  }

 private:
  int folder_;
  bool is_given_ = false;
};

Result<Fd> enter_folder(int parent, const std::string& name, std::string_view shown) {
  if (::faccessat(parent, name.c_str(), F_OK, 0) != 0) {
    const KeptFolderTime kept(parent);
    make_plain_folder(parent, name.c_str());
  }
  Fd folder(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (folder) return folder;
  if (errno != ENOTDIR && errno != ELOOP) return fail_errno("create", shown);
  return fail(Status::kBadInput, "cannot create {}: {} is a link or a file, not a folder", shown,
              name);
}

Result<> create_given_file(const std::string& top, const GivenFile& given) {
  Fd folder(::open(top.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return fail_errno("open", top);
  const auto parts = split(given.path, '/');
  for (size_t i = 0; i + (given.type == S_IFDIR ? 0 : 1) < parts.size(); ++i) {
    RETAKE_ASSIGN(folder, enter_folder(folder.get(), std::string(parts[i]), given.path));
  }
  if (given.type == S_IFDIR) {
    if (given.mode) ::fchmod(folder.get(), *given.mode);
    return {};
  }
  const std::string name(parts.back());
  const KeptFolderTime kept(folder.get());
  ::unlinkat(folder.get(), name.c_str(), 0);
  if (given.type == S_IFLNK) {
    if (::symlinkat(std::string(given.content).c_str(), folder.get(), name.c_str()) != 0) {
      return fail_errno("create", given.path);
    }
    set_given_time(folder.get(), name.c_str());
    return {};
  }
  const Fd file(
      ::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return fail_errno("create", given.path);
  RETAKE_TRY(write_all(file.get(), given.content, given.path));
  ::fchmod(file.get(), given.mode.value_or(given.executable ? 0755 : 0644));
  set_given_time(folder.get(), name.c_str());
  return {};
}

/// How what is at `path` differs from `given`, or "".
std::string difference_from(const GivenFile& given, const std::string& path, mode_t mode) {
  if ((mode & S_IFMT) != given.type) return "as another kind of file";
  if (given.mode && *given.mode != (mode & ALLPERMS)) return "with another mode";
  if (given.type == S_IFDIR) return "";
  const auto content =
      given.type == S_IFLNK ? read_link_text(path) : read_file(path, given.content.size());
  return content && *content == given.content ? "" : "with other content";
}

}  // namespace

void set_given_time(int folder, const char* name) {
  constexpr timespec kTimes[] = {{kGivenFileTime, 0}, {kGivenFileTime, 0}};
  ::utimensat(folder, name, kTimes, AT_SYMLINK_NOFOLLOW);
}

bool make_plain_folder(int parent, const char* name) {
  if (::mkdirat(parent, name, 0755) != 0 || ::fchmodat(parent, name, 0755, 0) != 0) return false;
  set_given_time(parent, name);
  return true;
}

Result<> FilePlacer::check_against_existing(std::string_view path, const FileEntry& entry) {
  return visit_entry(path, entry, [&](const GivenFile& given) -> Result<> {
    const bool is_last_word = checked_.insert(given.path).second;
    // An earlier entry may still ask for a folder's mode.
    if (!is_last_word && given.type != S_IFDIR) return {};
    const std::string place = clean_path(join_path(folder_, given.path));
    struct stat info {};
    if (::lstat(place.c_str(), &info) != 0) return {};
    existing_.insert(given.path);
    const std::string difference = difference_from(given, place, info.st_mode);
    if (difference.empty()) return {};
    return fail(Status::kBadInput,
                "{} would replace {}, which exists {}; remove that file or the entry, or leave "
                "working_directory out for a fresh workspace",
                path, place, difference);
  });
}

Result<> FilePlacer::place(std::string_view path, const FileEntry& entry) const {
  return visit_entry(path, entry, [&](const GivenFile& given) {
    return existing_.contains(given.path) ? Result<>() : create_given_file(folder_, given);
  });
}

}  // namespace retake::fsdiff
