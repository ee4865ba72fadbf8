#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/fd.h"

// The messages between retake and its reaper, over a SOCK_SEQPACKET pair.

namespace retake::process {

struct ReaperMessage {
  enum Kind : int {
    // To the reaper.
    kOpenSocket,  ///< first: domain; second: type
    kOpenTerminal,
    kSpawn,  ///< first: arguments; second: controlling terminal; text: words ended by NULs
    kKillAll,
    kQuit,
    // Replies. Where `error` is set the request failed.
    kSetUp,  ///< text: the report or the error; first: the error's status, or 0. It may bring a TCP
             ///< socket, and after that a terminal.
    kOpened,
    kForked,  ///< first: inner pid. The child sends it, so the credentials give its outer pid.
    // News.
    kNotStarted,  ///< first: inner pid; text: what could not be done
    kLeads,  ///< From the leader of the next child's session, whose outer pid the credentials give.
    kEnded,  ///< first: inner pid, or 0 where only `childless` is new; second: wait status
  };
  /// What the reaper can say once it has no child.
  struct Tally {
    int spawns = 0;
    pid_t last_pid = 0;
    std::int64_t cpu_us = 0;
    std::int64_t peak_memory_kb = 0;
  };
  Kind kind = kQuit;
  int first = 0;
  int second = 0;
  int error = 0;
  std::optional<Tally> childless;
  bool text_in_file = false;  ///< Too long for a packet, so it is in a last descriptor.
};

struct ReaperPacket {
  ReaperMessage message;
  std::string text;
  std::vector<Fd> descriptors;
  pid_t sender = 0;
};

/// Allocates nothing for a short text, so that a child which shares the reaper's memory can call
/// it.
bool send_packet(int channel, ReaperMessage message, std::string_view text = {},
                 std::span<const int> descriptors = {});

enum class ReadResult { kPacket, kNothingYet, kClosed };
/// Never waits.
ReadResult receive_packet(int channel, ReaperPacket& packet);

}  // namespace retake::process
