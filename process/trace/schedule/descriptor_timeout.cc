#include "process/trace/schedule/descriptor_timeout.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/fd.h"
#include "process/trace/schedule/transfer.h"

namespace retake::process::trace {
namespace {

Fd borrow_descriptor(const TracedThread& thread, int fd) {
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, thread.process->pid, 0)));
  return Fd(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
}

std::optional<DescriptorTimeout> terminal_timeout_of(const TracedThread& thread, int fd,
                                                     dev_t device) {
  const bool is_slave = major(device) >= UNIX98_PTY_SLAVE_MAJOR &&
                        major(device) < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT;
  if (!is_slave && device != makedev(TTYAUX_MAJOR, 0)) return std::nullopt;
  const Fd terminal = is_slave ? Fd(::open(thread.descriptor_path(fd).c_str(),
                                           O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC))
                               : borrow_descriptor(thread, fd);
  termios settings{};
  if (::tcgetattr(terminal.get(), &settings) != 0 || (settings.c_lflag & ICANON) != 0 ||
      settings.c_cc[VMIN] != 0) {
    return std::nullopt;
  }
  return DescriptorTimeout{settings.c_cc[VTIME] * 100 * kMillisecond, 0};
}

}  // namespace

std::optional<DescriptorTimeout> descriptor_timeout_of(const TracedThread& thread,
                                                       const KernelCall& call,
                                                       std::int64_t result) {
  constexpr long kReads[] = {SYS_read,     SYS_readv,  SYS_recvfrom, SYS_recvmsg,
                             SYS_recvmmsg, SYS_accept, SYS_accept4};
  const bool reads = std::count(std::begin(kReads), std::end(kReads), call.number) > 0;
  const bool connects = call.number == SYS_connect;
  struct stat file {};
  if ((!reads && !connects && !Transfer::is_write(call)) ||
      ::stat(thread.descriptor_path(call.integer(0)).c_str(), &file) != 0) {
    return std::nullopt;
  }
  if (S_ISCHR(file.st_mode) && reads) {
    return terminal_timeout_of(thread, call.integer(0), file.st_rdev);
  }
  // Without a time-out, the call would have asked to be restarted.
  if (!S_ISSOCK(file.st_mode) || result != -EINTR) return std::nullopt;
  DescriptorTimeout timeout{.result = connects ? -EINPROGRESS : -EAGAIN};
  timeval length{};
  socklen_t size = sizeof length;
  if (::getsockopt(borrow_descriptor(thread, call.integer(0)).get(), SOL_SOCKET,
                   reads ? SO_RCVTIMEO : SO_SNDTIMEO, &length, &size) == 0) {
    constexpr std::int64_t kLongestSeconds = 1'000'000'000;
    timeout.length = std::min<std::int64_t>(length.tv_sec, kLongestSeconds) * kSecond +
                     length.tv_usec * kMicrosecond;
  }
  return timeout;
}

}  // namespace retake::process::trace
