#include "process/trace/record/stderr_writes.h"

#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "process/proc_files.h"

namespace retake::process::trace {
namespace {

/// The terminal that the descriptor is stderr of.
std::optional<struct stat> terminal_of_stderr(const TracedThread& thread, int fd) {
  struct stat file {};
  if (::stat(thread.descriptor_path(fd).c_str(), &file) != 0 || !S_ISCHR(file.st_mode) ||
      major(file.st_rdev) != UNIX98_PTY_SLAVE_MAJOR) {
    return std::nullopt;
  }
  const std::string info = read_file(thread.proc_path(format("fdinfo/{}", fd))).value_or("");
  const bool is_marked = (proc_field(info, "flags", 8).value_or(0) & kStderrMark) != 0;
  return is_marked ? std::optional(file) : std::nullopt;
}

bool is_stderr(const TracedThread& thread, int fd) {
  return terminal_of_stderr(thread, fd).has_value();
}

/// The descriptor that a path such as /dev/stderr or /proc/self/fd/2 opens anew.
std::optional<int> descriptor_named(const std::string& path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  const auto number = parse_integer(base_name(path));
  const bool is_link = path.starts_with("/dev/fd/") ||
                       (path.starts_with("/proc/") && parent_path(path).ends_with("/fd"));
  return is_link && number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// Nothing where the kernel would fail the call. A write of more is cut short, as it may be.
std::optional<std::string> bytes_written_by(const Call& call, bool is_vector) {
  constexpr size_t kMostAtOnce = 64 << 20;
  std::vector<iovec> parts{{reinterpret_cast<void*>(call[1]), call[2]}};
  if (is_vector) {
    if (call[2] > UIO_MAXIOV) return std::nullopt;
    parts.resize(call[2]);
    if (!call.thread.read_bytes(call[1], parts.data(), parts.size() * sizeof(iovec))) return {};
  }
  std::string bytes;
  for (const iovec& part : parts) {
    const size_t start = bytes.size();
    bytes.resize(start + std::min(part.iov_len, kMostAtOnce - start));
    if (!call.thread.read_bytes(reinterpret_cast<Address>(part.iov_base), bytes.data() + start,
                                bytes.size() - start)) {
      return std::nullopt;
    }
  }
  return bytes;
}

}  // namespace

StderrWrites::StderrWrites(Tracer& tracer, FileCalls& calls, DescriptorWatch& watch)
    : tracer_(tracer), watch_(watch) {
  for (SyscallRule& rule : DescriptorWatch::rules_for(STDERR_FILENO))
    tracer.stop_at(std::move(rule));
  tracer.handle("write", [this](Call& call) { on_write(call, false); });
  tracer.handle("writev", [this](Call& call) { on_write(call, true); });
  const auto on_copy_call = [this](Call& call) { on_copy(call); };
  for (const char* name : {"dup", "dup2", "dup3"}) tracer.handle(name, on_copy_call);
  tracer.handle("fcntl", on_copy_call, {argument_is(1, F_DUPFD)});
  tracer.handle("fcntl", on_copy_call, {argument_is(1, F_DUPFD_CLOEXEC)});
  tracer.handle("ioctl",
                [this](Call& call) {
                  if (is_stderr(call.thread, call.integer(0))) reopening_.insert(call.thread.id);
                },
                {argument_is(1, TIOCGPTN)});
  // Their bytes pass through no memory. Programs then write instead, as on older kernels.
  for (const auto& [name, output] : {std::pair("sendfile", 0), std::pair("splice", 2)}) {
    tracer.handle(name, [index = output](Call& call) {
      if (is_stderr(call.thread, call.integer(index))) call.answer = -EINVAL;
    });
  }
  calls.listen(FileCalls::kChanges,
               [this](Call& call, const FileCall& file) { on_open(call, file); });
}

void StderrWrites::on_write(Call& call, bool is_vector) {
  const auto terminal =
      call.answer ? std::nullopt : terminal_of_stderr(call.thread, call.integer(0));
  const auto bytes = terminal ? bytes_written_by(call, is_vector) : std::nullopt;
  if (!bytes || bytes->empty()) return;
  const Drawn drawn = draw(*terminal, call.thread.process->pid, *bytes);
  if (drawn == Drawn::kUnable) {
    tracer_.note_gap(
        {Gap::Scope::kAccess,
         "stderr was not told apart while the terminal changed tabs, case or returns"});
  }
  if (drawn != Drawn::kYes) return;
  if (call.thread.process->has_own_filter && !call.thread.handed_over) {
    // Its filter may yet see the call, and would not know one that is skipped.
    call.new_arguments[2] = 0;
    call.then([size = std::ssize(*bytes)](CallReturn& outcome) { outcome.result = size; });
  } else {
    call.answer = std::ssize(*bytes);
  }
}

void StderrWrites::on_copy(Call& call) {
  const bool names_copy = call.number != call_number("dup") && call.number != call_number("fcntl");
  if (names_copy && call.integer(1) == STDERR_FILENO) return;
  if (is_stderr(call.thread, call.integer(0))) watch_result(call);
}

void StderrWrites::on_open(Call& call, const FileCall& file) {
  if (!file.opens_for_writing()) return;
  const auto named = descriptor_named(file.written);
  const bool by_name = reopening_.erase(call.thread.id) != 0 && is_within(file.path, "/dev/pts");
  if (!by_name && !(named && is_stderr(call.thread, *named))) return;
  if (call.thread.handed_over || !file.flags_argument) {
    return tracer_.note_gap({Gap::Scope::kAccess,
                             "stderr was opened anew where retake could not "
                             "follow it, as under a debugger"});
  }
  call.new_arguments.at(*file.flags_argument) |= kStderrMark;
  watch_result(call);
}

void StderrWrites::watch_result(Call& call) {
  call.then([this](CallReturn& outcome) {
    if (outcome.result < 0 || outcome.result == STDERR_FILENO || outcome.unseen) return;
    watch_.watch(outcome.thread, static_cast<int>(outcome.result), is_stderr);
  });
}

}  // namespace retake::process::trace
