#include "process/trace/tracee.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstring>

#include "base/os/files.h"
#include "base/os/process_memory.h"

namespace retake::process::trace {
namespace {

bool status_mask_has(std::string_view status, std::string_view field, int signal) {
  const size_t start = status.find(field);
  if (start == std::string_view::npos) return false;
  std::uint64_t mask = 0;
  std::from_chars(status.data() + start + field.size(), status.data() + status.size(), mask, 16);
  return ((mask >> (signal - 1)) & 1) != 0;
}

}  // namespace

size_t TracedThread::read_some(Address address, void* into, size_t size) const {
  return read_process_memory(id, address, into, size);
}

bool TracedThread::read_bytes(Address address, void* into, size_t size) const {
  return read_some(address, into, size) == size;
}

bool TracedThread::write_bytes(Address address, const void* from, size_t size) const {
  return write_process_memory(id, address, from, size) == size;
}

std::optional<std::string> TracedThread::read_path(Address address) const {
  constexpr size_t kUsualSize = 256;
  char buffer[PATH_MAX];
  for (const size_t size : {kUsualSize, sizeof buffer}) {
    const size_t got = read_some(address, buffer, size);
    if (std::memchr(buffer, '\0', got) != nullptr) return buffer;
    if (got < size) break;
  }
  return std::nullopt;
}

std::string TracedThread::proc_path(std::string_view name) const {
  return format("/proc/{}/{}", id, name);
}

std::string TracedThread::descriptor_path(int fd) const { return format("/proc/{}/fd/{}", id, fd); }

TracedThread::Disposition TracedThread::disposition(int signal) const {
  const std::string status = read_file(proc_path("status")).value_or("");
  if (status_mask_has(status, "\nSigCgt:\t", signal)) return Disposition::kCatch;
  const bool harmless =
      signal == SIGCHLD || signal == SIGWINCH || signal == SIGURG || signal == SIGCONT;
  return harmless || status_mask_has(status, "\nSigIgn:\t", signal) ? Disposition::kIgnore
                                                                    : Disposition::kDefault;
}

}  // namespace retake::process::trace
