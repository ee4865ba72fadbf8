#include "sandbox/files/throwaway.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/namespaces.h"

namespace retake::sandbox {
namespace {

/// <sys/mount.h> clashes with <linux/mount.h>.
bool call_mount(const char* source, const std::string& path, const char* type, unsigned long flags,
                const std::string& options) {
  return ::syscall(SYS_mount, source, path.c_str(), type, flags, options.c_str()) == 0;
}

Result<> try_overlay(const Throwaway& view, const std::string& folder, const std::string& layers) {
  struct stat info {};
  if (::stat(folder.c_str(), &info) != 0) return fail_errno("read", folder);
  RETAKE_TRY(make_folders(layers + "/upper"));
  RETAKE_TRY(make_folders(layers + "/work"));
  ::chmod((layers + "/upper").c_str(), info.st_mode & ALLPERMS);
  // By descriptor, because a comma or a colon in a name would split the options.
  std::vector<Fd> held;
  std::vector<std::string> lower;
  const auto add_lower = [&](const std::string& path) {
    Fd opened(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!opened) return;
    lower.push_back(format("/proc/self/fd/{}", opened.get()));
    held.push_back(std::move(opened));
  };
  for (const std::string& patch : view.patches) add_lower(patch + folder);
  add_lower(folder);
  // `volatile` spares the whole disk a sync at the end.
  const std::string options =
      format("lowerdir={},upperdir={}/upper,workdir={}/work,userxattr,volatile", join(lower, ":"),
             layers, layers);
  if (call_mount("overlay", layers + "/work", "overlay", MS_NOSUID | MS_NODEV, options)) return {};
  return fail_errno("mount a throw-away view of", folder);
}

/// The table writes a space as \040.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto code = text[i] == '\\' ? parse_integer(text.substr(i + 1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[i];
    if (code) i += 3;
  }
  return plain;
}

}  // namespace

std::string Throwaway::upper_layer(const std::string& run_root, const std::string& folder) const {
  return format("{}/overlay/{}/upper", run_root,
                std::distance(folders.begin(), folders.find(folder)));
}

Result<std::string> mount_overlay(const Throwaway& view, const std::string& run_root,
                                  const std::string& folder) {
  const std::string layers = parent_path(view.upper_layer(run_root, folder));
  if (auto on_disk = try_overlay(view, folder, layers); !on_disk) {
    // The upper layer cannot lie on another overlay, as it would in a container.
    if (!call_mount("tmpfs", layers, "tmpfs", MS_NOSUID | MS_NODEV, "")) {
      return fail(on_disk.error());
    }
    RETAKE_TRY(try_overlay(view, folder, layers));
  }
  return layers + "/work";
}

Result<> enter_throwaway_view(const Throwaway& view, const std::string& run_root,
                              const std::vector<std::string>& hidden) {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return fail_errno("create", "a namespace");
  RETAKE_TRY(map_user_in_reaper(user, group));
  if (!call_mount("none", "/", nullptr, MS_REC | MS_PRIVATE, "")) {
    return fail_errno("make private", "the mounts");
  }
  for (const std::string& folder : view.folders) {
    RETAKE_ASSIGN(const std::string overlay, mount_overlay(view, run_root, folder));
    if (!call_mount(overlay.c_str(), folder, nullptr, MS_MOVE, "")) {
      return fail_errno("move the throw-away view of", folder);
    }
  }
  for (const std::string& path : hidden) {
    if (!call_mount("/dev/null", path, nullptr, MS_BIND, "") && errno != ENOENT)
      return fail_errno("hide", path);
  }
  return {};
}

std::set<std::string> mount_points() {
  const std::string table = read_file("/proc/self/mountinfo").value_or("");
  std::set<std::string> points;
  for (const std::string_view row : split(table, '\n')) {
    const std::vector<std::string_view> fields = split(row, ' ');
    if (fields.size() > 4) points.insert(without_octal_escapes(fields[4]));
  }
  return points;
}

}  // namespace retake::sandbox
