#include "sandbox/limits/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::sandbox {
namespace {

constexpr std::string_view kGroupPrefix = "retake-";

bool is_delegated(const std::string& folder) {
  struct statfs kind {};
  if (::statfs(folder.c_str(), &kind) != 0 || kind.f_type != CGROUP2_SUPER_MAGIC) return false;
  if (::access(folder.c_str(), W_OK) != 0) return false;
  const std::string enabled = read_file(folder + "/cgroup.subtree_control").value_or("");
  for (const std::string_view name : split(trim(enabled), ' ')) {
    if (name == "memory" || name == "cpu" || name == "pids") return true;
  }
  return false;
}

/// Groups are named after their process, so those of a killed retake can be told.
void remove_abandoned_groups(const std::string& parent) {
  for (const std::string& name : list_folder(parent).value_or(std::vector<std::string>{})) {
    if (!name.starts_with(kGroupPrefix)) continue;
    const auto pid = parse_integer(std::string_view(name).substr(kGroupPrefix.size()));
    if (pid && *pid > 0 && ::kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH) {
      ::rmdir(join_path(parent, name).c_str());
    }
  }
}

}  // namespace

std::string delegated_cgroup() {
  if (const char* named = std::getenv("RETAKE_CGROUP")) return is_delegated(named) ? named : "";
  const std::string groups = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    if (!line.starts_with("0::")) continue;
    const std::string own = clean_path(format("/sys/fs/cgroup/{}", line.substr(3)));
    if (is_delegated(own)) return own;
    // A group with processes cannot pass controllers on, so the run's group goes beside it. Root
    // may write everywhere, which says nothing of what was delegated.
    if (::geteuid() != 0 && is_delegated(parent_path(own))) return parent_path(own);
  }
  return "";
}

std::unique_ptr<Cgroup> Cgroup::create(const std::string& parent, const Resources& limits,
                                       std::int64_t most_tasks) {
  remove_abandoned_groups(parent);
  const std::string folder = format("{}/{}{}", parent, kGroupPrefix, ::getpid());
  if (::mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) return nullptr;
  std::unique_ptr<Cgroup> group(new Cgroup(folder));

  if (limits.memory_mb && group->set("memory.max", std::to_string(*limits.memory_mb << 20))) {
    group->limits_memory_ = true;
    group->set("memory.swap.max", "0");
  }
  if (limits.cpu_percent) {
    group->limits_cpu_share_ =
        group->set("cpu.max", format("{} 100000", *limits.cpu_percent * 1000));
  }
  const bool limits_tasks = limits.processes && group->set("pids.max", std::to_string(most_tasks));
  group->door_.reset(::open((folder + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
  // Moving a process also takes the right to write this file in the common ancestor.
  const bool may_enter = group->door_ && ::access((parent + "/cgroup.procs").c_str(), W_OK) == 0;
  const bool limits_any = group->limits_memory_ || group->limits_cpu_share_ || limits_tasks;
  return may_enter && limits_any ? std::move(group) : nullptr;
}

Cgroup::~Cgroup() { ::rmdir(folder_.c_str()); }

bool Cgroup::ran_out_of_memory() const {
  const std::string events = read_file(folder_ + "/memory.events").value_or("");
  for (const std::string_view line : split(events, '\n')) {
    if (line.starts_with("oom ")) return line != "oom 0";
  }
  return false;
}

bool Cgroup::set(const char* name, const std::string& value) const {
  const Fd file(::open(join_path(folder_, name).c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), value, name);
}

}  // namespace retake::sandbox
