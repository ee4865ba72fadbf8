#include "process/trace/schedule/transfer.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <algorithm>

namespace retake::process::trace {
namespace {

std::vector<iovec> read_buffer_list(const TracedThread& thread, Address list, std::uint64_t count) {
  std::vector<iovec> buffers(std::min<std::uint64_t>(count, UIO_MAXIOV));
  if (!thread.read_bytes(list, buffers.data(), buffers.size() * sizeof(iovec))) buffers.clear();
  return buffers;
}

/// On any other socket a short read is a whole message.
bool is_stream_socket(const TracedThread& thread, int fd) {
  char name[32] = {};
  ::getxattr(thread.descriptor_path(fd).c_str(), "system.sockprotoname", name, sizeof name - 1);
  return std::string_view(name).starts_with("TCP") || std::string_view(name) == "UNIX-STREAM";
}

}  // namespace

bool Transfer::is_write(const KernelCall& call) {
  return call.number == SYS_write || call.number == SYS_writev || call.number == SYS_pwritev2 ||
         call.number == SYS_sendto || call.number == SYS_sendmsg;
}

std::optional<Transfer> Transfer::after(const TracedThread& thread, const KernelCall& call,
                                        std::int64_t moved) {
  const bool has_header = call.number == SYS_sendmsg || call.number == SYS_recvmsg;
  const bool receives = call.number == SYS_recvfrom || call.number == SYS_recvmsg;
  const bool sends = call.number == SYS_sendto || call.number == SYS_sendmsg;
  const std::uint64_t flags = receives || sends ? call[has_header ? 2 : 3] : 0;
  if (receives ? (flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL : !is_write(call)) {
    return std::nullopt;
  }
  std::vector<iovec> buffers{{reinterpret_cast<void*>(call[1]), call[2]}};
  if (has_header) {
    const msghdr header = thread.read<msghdr>(call[1]).value_or(msghdr{});
    buffers =
        read_buffer_list(thread, reinterpret_cast<Address>(header.msg_iov), header.msg_iovlen);
  } else if (call.number == SYS_writev || call.number == SYS_pwritev2) {
    buffers = read_buffer_list(thread, call[1], call[2]);
  }
  Transfer transfer;
  transfer.piece_ = {receives ? SYS_recvfrom : (sends ? SYS_sendto : SYS_write),
                     {call[0], 0, 0, flags}};
  transfer.rest_.assign(buffers.begin(), buffers.end());
  transfer.advance(moved);
  if (transfer.is_done() || (receives && !is_stream_socket(thread, call.integer(0)))) {
    return std::nullopt;
  }
  return transfer;
}

void Transfer::advance(std::int64_t moved) {
  moved_ += moved;
  auto left = static_cast<size_t>(moved);
  for (; !rest_.empty() && rest_.front().iov_len <= left; rest_.pop_front()) {
    left -= rest_.front().iov_len;
  }
  if (rest_.empty()) return;
  rest_.front() = {static_cast<char*>(rest_.front().iov_base) + left, rest_.front().iov_len - left};
}

KernelCall Transfer::next() const {
  KernelCall call = piece_;
  call.arguments[1] = reinterpret_cast<Address>(rest_.front().iov_base);
  call.arguments[2] = rest_.front().iov_len;
  return call;
}

}  // namespace retake::process::trace
