#include "sandbox/limits/limiter.h"

#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "base/text.h"

namespace retake::sandbox {
namespace {

constexpr Nanos kSampleInterval = 5 * kMillisecond;
constexpr Nanos kLongestPause = 200 * kMillisecond;
constexpr std::int64_t kDefaultTmpMb = 1024;
constexpr std::int64_t kTmpSlack = 64 << 10;
/// The kernel counts threads as well, which `processes` does not. Its count only stops a burst that
/// outruns the sampling.
constexpr std::int64_t kRoomForThreads = 512;

std::int64_t most_tasks(const Resources& limits) {
  return limits.processes.value_or(0) * 2 + kRoomForThreads;
}

/// An ordinary user cannot raise a hard limit, so one that is lower already stays.
bool lower_rlimit(decltype(RLIMIT_CPU) resource, std::int64_t soft, std::int64_t hard) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0) return false;
  limit.rlim_max = std::min(limit.rlim_max, static_cast<rlim_t>(hard));
  limit.rlim_cur = std::min(limit.rlim_max, static_cast<rlim_t>(soft));
  return ::setrlimit(resource, &limit) == 0;
}

void sleep_for(Nanos length) {
  const timespec time{0, length};
  ::nanosleep(&time, nullptr);
}

/// A process that has been sent SIGSTOP may still finish a `wait` before it stops.
bool await_stop(pid_t pid) {
  const Nanos deadline = monotonic_now() + kLongestPause;
  for (char state = usage_of(pid).state; state == 'R' || state == 'S';
       state = usage_of(pid).state) {
    if (monotonic_now() > deadline) return false;
    sleep_for(50 * kMicrosecond);
  }
  return true;
}

/// Parents stop first and go on last, so that no shell sees its job stopped. retake waits too, so
/// that it never takes the stopped tree for a quiet one.
void pause_tree(const std::vector<ProcessUsage>& processes, Nanos length) {
  std::set<pid_t> running_parents;
  std::vector<pid_t> stopped;
  for (const ProcessUsage& process : processes) {
    if (running_parents.erase(process.parent) != 0 && !await_stop(process.parent)) break;
    if (process.state == 'T' || ::kill(process.pid, SIGSTOP) != 0) continue;
    running_parents.insert(process.pid);
    stopped.push_back(process.pid);
  }
  sleep_for(length);
  std::for_each(stopped.rbegin(), stopped.rend(), [](pid_t pid) { ::kill(pid, SIGCONT); });
}

}  // namespace

Limiter::Limiter(const Resources& limits) : limits_(limits) {
  if (!limits.memory_mb && !limits.cpu_percent && !limits.processes) return;
  const std::string parent = delegated_cgroup();
  if (!parent.empty()) cgroup_ = Cgroup::create(parent, limits, most_tasks(limits));
}

std::int64_t Limiter::tmp_bytes() const {
  return (limits_.tmp_mb.value_or(kDefaultTmpMb) << 20) + kTmpSlack;
}

const char* Limiter::apply_in_child(bool own_users) const {
  if (cgroup_ && ::write(cgroup_->door(), "0", 1) != 1) return "enter the cgroup";
  const auto& files = limits_.open_files;
  if (files && !lower_rlimit(RLIMIT_NOFILE, *files, *files)) return "limit the open files";
  // A second late, so that the sampling comes first and sees the whole tree.
  const auto& seconds = limits_.cpu_seconds;
  if (seconds && !lower_rlimit(RLIMIT_CPU, *seconds + 1, *seconds + 2)) return "limit the CPU time";
  const std::int64_t tasks = most_tasks(limits_);
  if (limits_.processes && own_users && !lower_rlimit(RLIMIT_NPROC, tasks, tasks)) {
    return "limit the processes";
  }
  return nullptr;
}

void Limiter::set_usual_limits_in_child() const {
  const auto set_soft = [](decltype(RLIMIT_CPU) resource, rlim_t soft) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0) return;
    limit.rlim_cur = std::min(soft, limit.rlim_max);
    ::setrlimit(resource, &limit);
  };
  set_soft(RLIMIT_STACK, 8 << 20);
  set_soft(RLIMIT_CORE, 0);
  // Every host allows the first number, and nearly every one the second.
  if (!limits_.open_files) lower_rlimit(RLIMIT_NOFILE, 4096, 16384);
}

bool Limiter::needs_sampling() const {
  return limits_.memory_mb || limits_.cpu_seconds || limits_.cpu_percent || limits_.open_files ||
         limits_.processes || limits_.tmp_mb;
}

void Limiter::watch(Clock& clock, std::function<void(std::string)> on_limit) {
  if (!needs_sampling()) return;
  on_limit_ = std::move(on_limit);
  share_met_at_ = clock.now();
  alarm_ = clock.after(kSampleInterval, [this, &clock] { tick(clock); });
}

void Limiter::tick(Clock& clock) {
  const Nanos start = clock.now();
  const std::vector<ProcessUsage> processes = sample();
  passed_ = find_passed(processes);
  if (passed_) return on_limit_(*passed_);
  // A large tree is sampled less often, so that looking takes a fifth of the time at most.
  const Nanos interval = std::max(kSampleInterval, (clock.now() - start) * 4);
  if (limits_.cpu_percent && !(cgroup_ && cgroup_->limits_cpu_share())) throttle(processes, start);
  alarm_ = clock.after(std::min(interval, kLongestPause), [this, &clock] { tick(clock); });
}

std::vector<ProcessUsage> Limiter::sample() {
  // Parents are read first, so a child that is reaped meanwhile is missed and never counted twice.
  const size_t most = limits_.processes ? static_cast<size_t>(most_tasks(limits_)) : kMostListed;
  const std::vector<pid_t> pids = tree_.list(most);
  std::int64_t cpu_ms = usage_of(tree_.reaper).reaped_cpu_ms;
  std::vector<ProcessUsage> processes;
  for (const pid_t pid : pids) {
    const ProcessUsage process = usage_of(pid);
    cpu_ms += process.own_cpu_ms + process.reaped_cpu_ms;
    // Past the kernel's own count, those that wait to be reaped count as well.
    if (process.is_alive() || pids.size() > most) processes.push_back(process);
  }
  cpu_ms_ = std::max(cpu_ms_, cpu_ms);
  return processes;
}

std::optional<std::string> Limiter::find_passed(const std::vector<ProcessUsage>& processes) const {
  if (limits_.processes && std::ssize(processes) > *limits_.processes) return "processes";
  if (limits_.cpu_seconds && cpu_ms_ > *limits_.cpu_seconds * 1000) return "cpu_seconds";
  if (limits_.memory_mb && memory_passed(processes)) return "memory_mb";
  if (limits_.open_files && open_files_passed(processes)) return "open_files";
  if (tmp_passed()) return "tmp_mb";
  return std::nullopt;
}

bool Limiter::memory_passed(const std::vector<ProcessUsage>& processes) const {
  if (cgroup_ && cgroup_->limits_memory()) return cgroup_->ran_out_of_memory();
  const std::int64_t most_kb = limits_.memory_mb.value_or(0) * 1024;
  std::int64_t total_kb = 0;
  for (const ProcessUsage& process : processes) {
    if (process.resident_kb > most_kb) return true;
    total_kb += process.resident_kb;
  }
  if (total_kb <= most_kb) return false;
  total_kb = 0;
  for (const ProcessUsage& process : processes) total_kb += proportional_memory_kb(process);
  return total_kb > most_kb;
}

bool Limiter::open_files_passed(const std::vector<ProcessUsage>& processes) const {
  const std::int64_t most = limits_.open_files.value_or(0);
  std::int64_t total = 0;
  for (const ProcessUsage& process : processes) {
    const std::int64_t open = open_files_of(process.pid);
    // The kernel lets no single process have more.
    if (open >= most) return true;
    total += open;
  }
  return total > most;
}

bool Limiter::tmp_passed() const {
  const std::int64_t most = tmp_bytes() - kTmpSlack;
  if (!tree_.tmp_is_own_filesystem) return limits_.tmp_mb && bytes_under(tree_.tmp) > most;
  struct statfs space {};
  if (::statfs(tree_.tmp.c_str(), &space) != 0) return false;
  return static_cast<std::int64_t>(space.f_blocks - space.f_bfree) * space.f_bsize > most;
}

void Limiter::throttle(const std::vector<ProcessUsage>& processes, Nanos now) {
  // Idle time earns no credit beyond one pause.
  share_met_at_ = std::max(share_met_at_, now - kLongestPause) +
                  (cpu_ms_ - cpu_ms_shared_) * kMillisecond * 100 / limits_.cpu_percent.value_or(1);
  cpu_ms_shared_ = cpu_ms_;
  const Nanos pause = std::min(share_met_at_ - now, kLongestPause);
  if (pause < kSampleInterval) return;

  pause_tree(processes, pause);
}

std::optional<std::string> Limiter::last_look(std::optional<int> signal,
                                              std::int64_t peak_memory_kb) {
  alarm_.cancel();
  if (passed_) return passed_;
  if (limits_.cpu_seconds && signal == SIGXCPU) return "cpu_seconds";
  const bool by_cgroup = cgroup_ && cgroup_->limits_memory();
  if (limits_.memory_mb && !by_cgroup && peak_memory_kb > *limits_.memory_mb * 1024) {
    return "memory_mb";
  }
  return find_passed(needs_sampling() ? sample() : std::vector<ProcessUsage>{});
}

void Limiter::describe(Evidence& evidence) const {
  std::vector<std::string> means;
  bool exact = true;
  const auto add = [&](bool is_set, const char* key, const char* by_kernel, const char* otherwise) {
    if (!is_set) return;
    means.push_back(format("{}: {}", key, by_kernel ? by_kernel : otherwise));
    exact = exact && by_kernel != nullptr;
  };
  const char* cgroup = "cgroup v2";
  add(limits_.memory_mb.has_value(), "memory_mb",
      cgroup_ && cgroup_->limits_memory() ? cgroup : nullptr, "sampling");
  add(limits_.cpu_seconds.has_value(), "cpu_seconds", nullptr, "sampling and RLIMIT_CPU");
  add(limits_.cpu_percent.has_value(), "cpu_percent",
      cgroup_ && cgroup_->limits_cpu_share() ? cgroup : nullptr, "pausing the tree");
  add(limits_.open_files.has_value(), "open_files", nullptr, "RLIMIT_NOFILE and sampling");
  add(limits_.processes.has_value(), "processes", nullptr, "sampling");
  add(limits_.tmp_mb.has_value(), "tmp_mb", tree_.tmp_is_own_filesystem ? "tmpfs" : nullptr,
      "sampling TMPDIR");

  Enforcement& entry = evidence.enforcement["resources"];
  if (means.empty()) {
    entry = {Enforcement::Level::kNotEnforced, "no limit was set"};
    return;
  }
  entry = {exact ? Enforcement::Level::kEnforced : Enforcement::Level::kBestEffort,
           join(means, "; ")};
  if (!exact) {
    evidence.limitations.emplace_back(
        "Resources are sampled every 5 ms or more, so a shorter burst over a limit can be missed.");
  }
}

}  // namespace retake::sandbox
