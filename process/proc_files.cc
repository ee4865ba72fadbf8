#include "process/proc_files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"

namespace retake::process {

std::optional<std::int64_t> proc_field(std::string_view text, std::string_view name, int base) {
  const size_t at = text.find(format("{}:", name));
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(text.substr(at + name.size() + 1));
  return parse_integer(rest.substr(0, rest.find_first_of(" \t\n")), base);
}

std::optional<TaskStat> task_stat_of(pid_t thread) {
  return parse_task_stat(read_file(format("/proc/{0}/task/{0}/stat", thread)).value_or(""));
}

char kernel_state_of(pid_t thread) {
  const auto stat = task_stat_of(thread);
  return stat ? stat->state : 'X';
}

std::vector<std::string> command_line_of(pid_t pid) {
  std::string text = read_file(format("/proc/{}/cmdline", pid)).value_or("");
  // A program that renames itself pads its old arguments with NULs.
  text.erase(text.find_last_not_of('\0') + 1);
  if (text.empty()) return {};
  const auto words = split(text, '\0');
  return {words.begin(), words.end()};
}

std::optional<pid_t> inner_pid_of(pid_t pid) {
  const std::string status = read_file(format("/proc/{}/status", pid)).value_or("");
  const size_t at = status.find("\nNSpid:");
  if (at == std::string::npos) return std::nullopt;
  const std::string_view line = std::string_view(status).substr(at, status.find('\n', at + 1) - at);
  return parse_integer(split(line, '\t').back());
}

ThreadFiles::ThreadFiles() {
  // No more than a quarter of the descriptors that retake may have.
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  most_kept_ = std::min<rlim_t>(64, limit.rlim_cur / 4 / kFileCount);
}

std::optional<std::string_view> ThreadFiles::read(pid_t pid, pid_t tid, File file) {
  constexpr std::string_view kNames[] = {"schedstat", "stat", "children", "syscall"};

  Fd unkept;
  const bool keep = threads_.size() < most_kept_ || threads_.contains(tid);
  if (keep) threads_[tid].used = true;
  Fd& fd = keep ? threads_[tid].files[file] : unkept;
  // A kept file fails once its thread is gone, even where another thread now has the id.
  for (bool fresh = !fd;; fresh = true) {
    if (fresh) {
      const std::string path = format("/proc/{}/task/{}/{}", pid, tid, kNames[file]);
      fd.reset(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    }
    if (!fd) {
      starved_ = starved_ || errno == EMFILE || errno == ENFILE || errno == ENOMEM;
      return std::nullopt;
    }
    size_t size = 0;
    ssize_t got = 0;
    while ((got = ::pread(fd.get(), buffer_.data() + size, buffer_.size() - size,
                          static_cast<off_t>(size))) > 0) {
      size += static_cast<size_t>(got);
      if (size < 1000) break;  // Only a long list of children comes in several pieces.
      if (size == buffer_.size()) buffer_.resize(size * 2);
    }
    if (got >= 0) return std::string_view(buffer_.data(), size);
    if (fresh) return std::nullopt;
  }
}

void ThreadFiles::forget_unused() {
  std::erase_if(threads_, [](const auto& thread) { return !thread.second.used; });
  for (auto& thread : threads_) thread.second.used = false;
}

}  // namespace retake::process
