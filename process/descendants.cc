#include "process/descendants.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/os/files.h"
#include "base/text.h"

namespace retake::process {
namespace {

[[gnu::noinline]] pid_t use_up_pid() {
  const pid_t pid = ::vfork();
  if (pid == 0) ::_exit(0);
  if (pid > 0) ::waitpid(pid, nullptr, 0);
  return pid;
}

}  // namespace

void append_pids(std::string_view text, std::vector<pid_t>& pids) {
  for (const std::string_view word : split(text, ' ')) {
    if (const auto pid = parse_integer(word)) pids.push_back(static_cast<pid_t>(*pid));
  }
}

std::vector<pid_t> descendants_of(pid_t ancestor, size_t most) {
  std::vector<pid_t> tree{ancestor};
  for (size_t next = 0; next < tree.size() && tree.size() - 1 <= most; ++next) {
    const std::string tasks = format("/proc/{}/task", tree[next]);
    for (const std::string& task : list_folder(tasks).value_or(std::vector<std::string>{})) {
      append_pids(read_file(format("{}/{}/children", tasks, task)).value_or(""), tree);
    }
  }
  tree.erase(tree.begin());
  return tree;
}

void kill_descendants() {
  // Parents first, so that none of them reaps a child, and frees its pid, before the child's turn.
  for (const pid_t pid : descendants_of(::getpid(), SIZE_MAX)) ::kill(pid, SIGKILL);
}

pid_t last_pid_given_out() {
  auto text = read_file(kLastPidFile);
  if (!text) text = read_file("/proc/loadavg");
  const std::string words = text.value_or("");
  return static_cast<pid_t>(parse_integer(split(trim(words), ' ').back()).value_or(0));
}

void skip_small_pids() {
  constexpr pid_t kRoomForARun = 500;
  const auto pid_max =
      parse_integer(trim(read_file("/proc/sys/kernel/pid_max").value_or(""))).value_or(0);
  if (pid_max < 2 * kSmallestPid) return;
  const auto unfit = [&](pid_t pid) { return pid < kSmallestPid || pid > pid_max - kRoomForARun; };
  pid_t last = last_pid_given_out();
  for (int left = kSmallestPid + kRoomForARun; left > 0 && last > 0 && unfit(last); --left) {
    last = use_up_pid();
  }
}

}  // namespace retake::process
