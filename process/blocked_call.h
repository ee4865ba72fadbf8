#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "base/os/clock.h"

namespace retake::process {

/// What a sleeping thread waits for.
struct BlockedCall {
  enum class Kind { kOther, kRead, kPoll, kSleep, kChild, kLock, kSignal, kWrite, kSocket, kFork };
  Kind kind = Kind::kOther;
  std::vector<int> readable;  ///< The descriptors whose input would wake it.
  /// The whole of a relative time-out, or what is left until a deadline.
  std::optional<Nanos> timeout;
  bool hidden = false;  ///< The thread's memory or descriptors could not be read.
};

/// Decodes the text of /proc/PID/task/TID/syscall, reading the thread's memory for the arguments.
BlockedCall decode_blocked_call(pid_t tid, std::string_view text);

}  // namespace retake::process
