#pragma once

#include <sys/types.h>

#include <vector>

namespace retake::process {

struct Socket {
  pid_t holder = 0;
  ino_t inode = 0;
  int fd = -1;
};

/// Whether one of them waits for clients: a TCP or Unix socket that listens, or a UDP socket that
/// has no peer.
bool any_listens(const std::vector<Socket>& sockets);

}  // namespace retake::process
