#include "base/os/process_memory.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/os/fd.h"

namespace retake {
namespace {

/// Before version 23, Docker's default profile allows ptrace and refuses these calls.
bool has_memory_calls() {
  static const bool kAllowed = ::process_vm_readv(0, nullptr, 0, nullptr, 0, 0) == 0;
  return kAllowed;
}

size_t move_memory(pid_t thread, std::uint64_t address, iovec local, bool writes) {
  ssize_t moved = 0;
  if (has_memory_calls()) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process.
    const iovec remote{reinterpret_cast<void*>(address), local.iov_len};
    errno = EFAULT;
    moved = (writes ? ::process_vm_writev : ::process_vm_readv)(thread, &local, 1, &remote, 1, 0);
  } else {
    const Fd file(::open(format("/proc/{}/mem", thread).c_str(), O_RDWR | O_CLOEXEC));
    const int cause = file ? EFAULT : errno == ENOENT ? ESRCH : EPERM;
    moved = (writes ? ::pwritev : ::preadv)(file.get(), &local, 1, static_cast<off_t>(address));
    errno = cause;
  }
  return std::max<ssize_t>(0, moved);
}

}  // namespace

size_t read_process_memory(pid_t thread, std::uint64_t address, void* into, size_t size) {
  return move_memory(thread, address, {into, size}, false);
}

size_t write_process_memory(pid_t thread, std::uint64_t address, const void* from, size_t size) {
  return move_memory(thread, address, {const_cast<void*>(from), size}, true);
}

}  // namespace retake
