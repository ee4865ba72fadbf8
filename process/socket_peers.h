#pragma once

#include <vector>

#include "process/listening.h"
#include "process/tree_scanner.h"

namespace retake::process {

/// What may still wake the threads that wait on some sockets.
struct SocketPeers {
  bool on_network = false;      ///< One is no Unix socket, and does not listen.
  bool local_stranger = false;  ///< One is a Unix socket to a process that is not the run's.
  /// TCP keeps bytes until an acknowledgement comes, which a timer of the kernel's will send.
  bool bytes_held_back = false;
};

SocketPeers look_at_peers(const std::vector<Socket>& sockets, const TreeScan& tree, pid_t reaper);

}  // namespace retake::process
