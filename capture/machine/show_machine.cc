#include "capture/machine/show_machine.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "base/os/files.h"
#include "base/path.h"
#include "fsdiff/file_placer.h"
#include "fsdiff/run_root.h"

namespace retake::capture {
namespace {

MachineFiles files_for_view(const sandbox::FileRules& view, const RunMachine& machine,
                            const std::string& root) {
  MachineFiles shown = machine_files(machine, fsdiff::RunPaths{root}.home());
  const auto stays = [&](const std::string& path) {
    return view.hides(path) || view.writable.contains(path) ||
           view.writable.contains(parent_path(path));
  };
  std::erase_if(shown.files, [&](const auto& file) { return stays(file.first); });
  std::erase_if(shown.links, [&](const auto& link) { return stays(link.first); });
  std::erase_if(shown.folders, stays);
  if (stays("/run") || view.readable.contains("/run")) shown.run_folders.clear();
  return shown;
}

bool is_link_to(const std::string& path, std::string_view wanted) {
  char target[PATH_MAX];
  const ssize_t size = ::readlink(path.c_str(), target, sizeof target);
  return size > 0 && std::string_view(target, size) == wanted;
}

}  // namespace

sandbox::FileRules view_with_machine(sandbox::FileRules view, const RunMachine& machine,
                                     bool own_network) {
  MachineFiles shown = files_for_view(view, machine, view.seen_root);
  // Each mount costs time. The namespaces have a name, and a new /sys has no cgroups.
  shown.files.erase("/proc/sys/kernel/hostname");
  if (own_network) shown.folders.erase(kCgroupFolder);
  std::erase_if(shown.links, [&](const auto& link) {
    return !view.narrowed && is_link_to(link.first, link.second);
  });
  view.replaced_files.merge(shown.files);
  view.replaced_links = std::move(shown.links);
  view.replaced_folders = std::move(shown.folders);
  if (view.narrowed || is_folder("/run")) view.run_folders = std::move(shown.run_folders);
  return view;
}

Result<process::trace::StandIns::Plan> plan_stand_ins(const sandbox::FileRules& view,
                                                      const RunMachine& machine,
                                                      sandbox::SandboxLevel strength) {
  MachineFiles shown = files_for_view(view, machine, view.host_root);
  process::trace::StandIns::Plan plan{fsdiff::RunPaths{view.host_root}.host(),
                                      std::move(shown.files), std::move(shown.links),
                                      std::move(shown.folders)};
  if (strength == sandbox::SandboxLevel::kNone || shown.run_folders.empty()) return plan;
  const std::string run = plan.root + "/run";
  if (!fsdiff::make_plain_folder(AT_FDCWD, run.c_str())) return fail_errno("create", run);
  plan.run_folders = std::move(shown.run_folders);
  const auto keep = [&](const std::string& path) {
    if (is_within(path, "/run")) plan.kept.insert(path);
  };
  keep(view.host_root);
  for (const std::string& path : view.readable) keep(path);
  for (const std::string& path : view.writable) keep(path);
  for (const auto& link : view.links) keep(link.first);
  return plan;
}

void describe_machine(const MachineSettings& machine, bool has_namespaces, bool has_tracer,
                      Evidence& evidence) {
  using enum Enforcement::Level;
  Enforcement& entry = evidence.enforcement["machine"];
  if (machine.is_host) {
    entry = {kNotEnforced, "machine is host"};
  } else if (has_tracer) {
    entry = has_namespaces ? Enforcement{kEnforced, "namespaces and the tracer"}
                           : Enforcement{kBestEffort, "the tracer"};
  } else if (has_namespaces) {
    entry = {kBestEffort, "namespaces"};
    evidence.limitations.emplace_back(
        "Without the tracer, the run saw the host's CPU affinity, kernel release, memory and disk "
        "size, "
        "groups and order of files.");
  } else {
    entry = {kNotEnforced, "neither namespaces nor the tracer"};
    evidence.limitations.emplace_back("The run saw the host's user, name, CPUs, kernel and /run.");
  }
}

}  // namespace retake::capture
