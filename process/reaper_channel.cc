#include "process/reaper_channel.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/os/files.h"

namespace retake::process {
namespace {

constexpr size_t kLongestInlineText = 8192;
constexpr size_t kMostDescriptors = 6;
constexpr size_t kControlSize =
    CMSG_SPACE(kMostDescriptors * sizeof(int)) + CMSG_SPACE(sizeof(ucred));

void take_control(msghdr& header, ReaperPacket& packet) {
  for (cmsghdr* item = CMSG_FIRSTHDR(&header); item != nullptr; item = CMSG_NXTHDR(&header, item)) {
    if (item->cmsg_type == SCM_CREDENTIALS) {
      ucred credentials{};
      std::memcpy(&credentials, CMSG_DATA(item), sizeof credentials);
      packet.sender = credentials.pid;
    } else if (item->cmsg_type == SCM_RIGHTS) {
      int descriptors[kControlSize / sizeof(int)];
      const size_t size = item->cmsg_len - CMSG_LEN(0);
      std::memcpy(descriptors, CMSG_DATA(item), size);
      for (size_t i = 0; i < size / sizeof(int); ++i)
        packet.descriptors.emplace_back(descriptors[i]);
    }
  }
}

}  // namespace

bool send_packet(int channel, ReaperMessage message, std::string_view text,
                 std::span<const int> descriptors) {
  int attached[kMostDescriptors];
  size_t count = descriptors.size();
  std::copy(descriptors.begin(), descriptors.end(), attached);
  Fd file;
  if (text.size() > kLongestInlineText) {
    file.reset(::memfd_create("plan", MFD_CLOEXEC));
    if (!file || !write_all(file.get(), text, "a plan")) return false;
    ::lseek(file.get(), 0, SEEK_SET);
    attached[count++] = file.get();
    message.text_in_file = true;
    text = {};
  }
  iovec parts[] = {{&message, sizeof message}, {const_cast<char*>(text.data()), text.size()}};
  alignas(cmsghdr) char control[kControlSize] = {};
  msghdr header{};
  header.msg_iov = parts;
  header.msg_iovlen = 2;
  if (count > 0) {
    header.msg_control = control;
    header.msg_controllen = CMSG_SPACE(count * sizeof(int));
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(count * sizeof(int));
    std::memcpy(CMSG_DATA(rights), attached, count * sizeof(int));
  }
  while (::sendmsg(channel, &header, MSG_NOSIGNAL) < 0) {
    if (errno != EAGAIN && errno != EINTR) return false;
    pollfd writable{channel, POLLOUT, 0};
    ::poll(&writable, 1, -1);
  }
  return true;
}

ReadResult receive_packet(int channel, ReaperPacket& packet) {
  packet = {};
  char text[kLongestInlineText];
  iovec parts[] = {{&packet.message, sizeof packet.message}, {text, sizeof text}};
  alignas(cmsghdr) char control[kControlSize];
  msghdr header{};
  header.msg_iov = parts;
  header.msg_iovlen = 2;
  header.msg_control = control;
  header.msg_controllen = sizeof control;
  const ssize_t size = ::recvmsg(channel, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return ReadResult::kNothingYet;
  if (size < static_cast<ssize_t>(sizeof packet.message)) return ReadResult::kClosed;
  take_control(header, packet);
  packet.text.assign(text, static_cast<size_t>(size) - sizeof packet.message);
  if ((header.msg_flags & MSG_CTRUNC) != 0) {
    packet.message.error = EMFILE;
  } else if (packet.message.text_in_file) {
    packet.text = read_all(packet.descriptors.back().get(), "a plan").value_or("");
    packet.descriptors.pop_back();
  }
  return ReadResult::kPacket;
}

}  // namespace retake::process
