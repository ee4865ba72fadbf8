#include "process/wait_summary.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/text.h"

namespace retake::process {
namespace {

constexpr unsigned kTtyMajor = 5;  // Minor 0 is /dev/tty, and minor 2 is /dev/ptmx.
constexpr unsigned kFirstPtsMajor = 136;
constexpr unsigned kLastPtsMajor = 143;
constexpr size_t kMostDescriptorsFollowed = 4096;

void keep_shortest(std::optional<Nanos>& shortest, std::optional<Nanos> other) {
  if (other && (!shortest || *other < *shortest)) shortest = other;
}

/// What one thread waits for, with its descriptors followed to what they are.
struct ThreadWait {
  std::optional<Nanos> timeout;
  bool input = false;
  std::vector<Socket> sockets;
  bool pipe = false;
  bool hidden = false;
  bool own_terminal = false;  ///< Its controlling terminal, where that is not retake's.
  std::vector<int> nested_terminals;
};

/// Adds the members of an epoll set to `descriptors`, or takes the time left on a timerfd.
void follow_anonymous(pid_t tid, int fd, ThreadWait& wait, std::vector<int>& descriptors) {
  const std::string info = read_file(format("/proc/{}/fdinfo/{}", tid, fd)).value_or("");
  for (const std::string_view line : split(info, '\n')) {
    if (line.starts_with("tfd:") && (proc_field(line, "events", 16).value_or(0) & EPOLLIN) != 0) {
      descriptors.push_back(static_cast<int>(proc_field(line, "tfd").value_or(-1)));
    } else if (line.starts_with("it_value: (") && line != "it_value: (0, 0)") {
      const auto parts = split(line.substr(11, line.size() - 12), ',');
      keep_shortest(wait.timeout, parse_integer(parts.front()).value_or(0) * kSecond +
                                      parse_integer(trim(parts.back())).value_or(0));
    }
  }
}

void classify_device(const struct stat& file, int fd, unsigned controlling, const InputFile& input,
                     ThreadWait& wait) {
  const dev_t device = file.st_rdev == makedev(kTtyMajor, 0) ? controlling : file.st_rdev;
  if (input.terminal != 0 && device == input.terminal) {
    wait.input = true;
  } else if (device == makedev(kTtyMajor, 2) ||
             (major(device) >= kFirstPtsMajor && major(device) <= kLastPtsMajor)) {
    wait.own_terminal = wait.own_terminal || device == controlling;
    wait.nested_terminals.push_back(fd);
  }
}

ThreadWait follow_call(const ProcessScan& process, const ThreadScan& thread,
                       const InputFile& input) {
  ThreadWait wait{thread.call.timeout};
  wait.hidden = thread.call.hidden;
  std::vector<int> descriptors = thread.call.readable;
  for (size_t i = 0; i < std::min(descriptors.size(), kMostDescriptorsFollowed); ++i) {
    const int fd = descriptors[i];
    struct stat file {};
    if (::stat(format("/proc/{}/fd/{}", thread.tid, fd).c_str(), &file) != 0) {
      wait.hidden = wait.hidden || errno == EACCES;
    } else if (file.st_dev == input.device && file.st_ino == input.inode) {
      wait.input = true;
    } else if (S_ISCHR(file.st_mode)) {
      classify_device(file, fd, process.stat.terminal, input, wait);
    } else if (S_ISSOCK(file.st_mode)) {
      wait.sockets.push_back({process.pid, file.st_ino, fd});
    } else if (S_ISFIFO(file.st_mode)) {
      wait.pipe = true;
    } else {
      follow_anonymous(thread.tid, fd, wait, descriptors);
    }
  }
  return wait;
}

/// Polling a terminal makes the kernel deliver what it has queued for it.
void flush_nested(pid_t pid, const std::vector<int>& descriptors, WaitSummary& waiting) {
  if (descriptors.empty()) return;
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  for (const int fd : descriptors) {
    const Fd copy(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
    pollfd readable{copy.get(), POLLIN, 0};
    if (!copy) waiting.hidden = true;
    if (copy && ::poll(&readable, 1, 0) > 0 && readable.revents == POLLIN) {
      waiting.nested_bytes = true;
    }
  }
}

bool in_foreground(const TaskStat& stat) { return stat.group == stat.foreground_group; }

/// A background job cannot read its terminal, but a process from another session that was handed
/// the terminal can, as tmux's server does.
bool may_read(const TaskStat& stat, const InputFile& input) {
  return input.terminal == 0 || stat.terminal != input.terminal || in_foreground(stat);
}

std::string describe_duration(Nanos time) {
  if (time >= 10 * kSecond) return format("{} s", time / kSecond);
  return format("{} ms", (time + kMillisecond - 1) / kMillisecond);
}

std::string_view describe_object(const ThreadScan& thread, const ThreadWait& wait) {
  if (wait.input) return "waiting for input";
  if (wait.own_terminal) return "waiting for input on a terminal of its own";
  if (wait.hidden) return "blocked, on what its /proc entries do not show";
  if (!wait.sockets.empty()) return "waiting on a socket";
  if (wait.pipe) return "waiting on a pipe";
  switch (thread.call.kind) {
    case BlockedCall::Kind::kFork:
    case BlockedCall::Kind::kChild: return "waiting for a child process";
    case BlockedCall::Kind::kLock: return "waiting for a lock or another thread";
    case BlockedCall::Kind::kSignal: return wait.timeout ? "sleeping" : "waiting for a signal";
    case BlockedCall::Kind::kWrite: return "blocked writing";
    default: return wait.timeout ? "sleeping" : "blocked";
  }
}

std::string describe_process(const ProcessScan& process, const InputFile& input) {
  if (process.stat.state == 'T' || process.stat.state == 't') return "stopped";
  std::vector<std::string> doings;
  for (const ThreadScan& thread : process.threads) {
    if (thread.busy) return "running";
    const ThreadWait wait = follow_call(process, thread, input);
    // Idle worker threads say nothing about the program.
    if (thread.call.kind == BlockedCall::Kind::kLock && !wait.timeout &&
        thread.tid != process.pid) {
      continue;
    }
    std::string doing(describe_object(thread, wait));
    if (wait.input && !may_read(process.stat, input)) doing += " in the background";
    if (wait.timeout) doing += format(" for up to {}", describe_duration(*wait.timeout));
    if (std::find(doings.begin(), doings.end(), doing) == doings.end()) doings.push_back(doing);
  }
  return join(doings, "; ");
}

}  // namespace

InputFile InputFile::of(int fd) {
  struct stat file {};
  if (::fstat(fd, &file) != 0) return {};
  return {file.st_dev, file.st_ino,
          S_ISCHR(file.st_mode) ? static_cast<unsigned>(file.st_rdev) : 0};
}

WaitSummary summarize_waiting(const TreeScan& tree, const InputFile& input) {
  WaitSummary waiting;
  for (const ProcessScan& process : tree.processes) {
    if (process.ended()) continue;
    for (const ThreadScan& thread : process.threads) {
      if (process.helper) {
        keep_shortest(waiting.helper_timeout, thread.call.timeout);
        continue;
      }
      const ThreadWait wait = follow_call(process, thread, input);
      keep_shortest(waiting.timeout, wait.timeout);
      if (wait.input && may_read(process.stat, input)) {
        waiting.reader = true;
        keep_shortest(waiting.reader_timeout, wait.timeout);
      }
      waiting.nested_reader |= wait.own_terminal && in_foreground(process.stat);
      waiting.on_socket |= !wait.sockets.empty();
      waiting.sockets.insert(waiting.sockets.end(), wait.sockets.begin(), wait.sockets.end());
      waiting.hidden |= wait.hidden;
      flush_nested(process.pid, wait.nested_terminals, waiting);
    }
    if (process.helper) continue;
    waiting.nested_terminal |=
        process.stat.terminal != 0 && process.stat.terminal != input.terminal;
    waiting.may_have_alarm |= ((process.stat.caught_signals >> (SIGALRM - 1)) & 1) != 0;
  }
  return waiting;
}

bool takes_input_by_signal(const TreeScan& tree, const InputFile& input) {
  for (const ProcessScan& process : tree.processes) {
    const bool catches = ((process.stat.caught_signals >> (SIGIO - 1)) & 1) != 0;
    if (process.helper || !catches || !may_read(process.stat, input)) continue;
    const auto names = list_folder(format("/proc/{}/fd", process.pid));
    for (const std::string& name : names.value_or(std::vector<std::string>{})) {
      ThreadScan reader{process.pid};
      reader.call.readable = {static_cast<int>(parse_integer(name).value_or(-1))};
      const auto info = read_file(format("/proc/{}/fdinfo/{}", process.pid, name)).value_or("");
      if ((proc_field(info, "flags", 8).value_or(0) & O_ASYNC) != 0 &&
          follow_call(process, reader, input).input)
        return true;
    }
  }
  return false;
}

std::vector<std::string> describe_waiting(const TreeScan& tree, const InputFile& input) {
  std::vector<std::string> lines;
  for (const ProcessScan& process : tree.processes) {
    if (process.helper || process.ended()) continue;
    lines.push_back(format("{}: {}", join(command_line_of(process.pid), " "),
                           describe_process(process, input)));
  }
  return lines;
}

}  // namespace retake::process
