#include "sandbox/files/mount_plan.h"

#include "base/path.h"

namespace retake::sandbox {
namespace {

using MountKind = Mount::Kind;

void add_system_mounts(const FileRules& view, bool own_network, MountPlan& wanted) {
  wanted["/"] = {view.narrowed ? MountKind::kSkeleton : MountKind::kReadable, "/"};
  wanted["/tmp"] = {MountKind::kScratch};
  if (!view.run_folders.empty()) wanted["/run"] = {MountKind::kScratch};
  for (const std::string& path : view.replaced_folders) wanted[path] = {MountKind::kSkeleton};
  wanted["/proc"] = {MountKind::kKernel, "proc"};
  // The host's sysfs lists the host's network interfaces.
  if (own_network) wanted["/sys"] = {MountKind::kKernel, "sysfs"};
  wanted["/dev"] = {MountKind::kSkeleton};
  wanted["/dev/shm"] = {MountKind::kScratch};
  wanted["/dev/pts"] = {MountKind::kKernel, "devpts"};
  for (const char* device :
       {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    wanted[device] = {MountKind::kDevice, device};
  }
  wanted["/dev/ptmx"] = {MountKind::kLink, "pts/ptmx"};
  wanted["/dev/fd"] = {MountKind::kLink, "/proc/self/fd"};
  wanted["/dev/stdin"] = {MountKind::kLink, "/proc/self/fd/0"};
  wanted["/dev/stdout"] = {MountKind::kLink, "/proc/self/fd/1"};
  wanted["/dev/stderr"] = {MountKind::kLink, "/proc/self/fd/2"};
}

void add_run_root(const FileRules& view, MountPlan& wanted) {
  wanted[view.seen_root] = {MountKind::kReadable, view.host_root};
  for (const char* name : {"/work", "/home"}) {
    wanted[view.seen_root + name] = {MountKind::kWritable, view.host_root + name};
  }
  wanted[view.seen_root + "/tmp"] = {MountKind::kScratch};
}

/// Whether `mount` at `path` shows anything that the mount above it does not.
bool changes_the_view(const FileRules& view, const std::string& path, const Mount& mount,
                      const Mount& above) {
  const bool from_host = !above.is_on_tmpfs() && above.kind != MountKind::kKernel;
  switch (mount.kind) {
    case MountKind::kLink: return above.is_on_tmpfs();
    case MountKind::kHidden: return !above.is_on_tmpfs();
    case MountKind::kWritable:
      if (mount.source != path) return true;
      return above.kind != MountKind::kWritable && above.kind != MountKind::kThrowaway;
    case MountKind::kReadable:
      if (mount.source != path) return true;
      if (from_host && above.kind == MountKind::kWritable && view.guarded.contains(path)) {
        return true;
      }
      return above.is_on_tmpfs() && view.readable.contains(path);
    default: return true;
  }
}

}  // namespace

MountPlan plan_mounts(const FileRules& view, bool own_network) {
  // From the weakest claim on a path to the strongest.
  MountPlan wanted;
  for (const auto& [path, target] : view.links) wanted[path] = {MountKind::kLink, target};
  for (const std::string& path : view.readable) wanted[path] = {MountKind::kReadable, path};
  add_system_mounts(view, own_network, wanted);
  for (const std::string& path : view.writable) {
    const bool is_device = parent_path(path) == "/dev" && path != "/dev/shm";
    if (path == "/dev" || is_within(path, "/proc") || is_within(path, "/dev/pts")) continue;
    wanted[path] = {is_device ? MountKind::kDevice : MountKind::kWritable, path};
  }
  for (const std::string& path : view.throwaway.folders)
    wanted[path] = {MountKind::kThrowaway, path};
  for (const std::string& path : view.guarded) wanted[path] = {MountKind::kReadable, path};
  for (const auto& [path, text] : view.replaced_files) wanted[path] = {MountKind::kText, text};
  for (const auto& [path, target] : view.replaced_links) {
    wanted[path] = {MountKind::kNewLink, target};
  }
  for (const std::string& path : view.hidden) {
    const auto found = wanted.find(path);
    if (found != wanted.end() && found->second.kind == MountKind::kScratch) continue;
    wanted[path] = {MountKind::kHidden, path};
  }
  add_run_root(view, wanted);

  MountPlan plan;
  for (auto& [path, mount] : wanted) {
    if (path != "/") {
      mount.parent = parent_path(path);
      while (!plan.contains(mount.parent)) mount.parent = parent_path(mount.parent);
      if (!changes_the_view(view, path, mount, plan.at(mount.parent))) continue;
    }
    plan.emplace(path, std::move(mount));
  }
  return plan;
}

}  // namespace retake::sandbox
