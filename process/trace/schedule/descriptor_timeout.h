#pragma once

#include <optional>

#include "base/os/clock.h"
#include "process/trace/schedule/call_table.h"

namespace retake::process::trace {

/// A terminal's VTIME, or a socket's SO_RCVTIMEO or SO_SNDTIMEO.
struct DescriptorTimeout {
  std::optional<Nanos> length;  ///< Nothing where the host does not let retake ask.
  std::int64_t result = 0;      ///< What the call returns once it has passed.
};

/// The time-out of a call that has backed out with `result`, if it has one.
std::optional<DescriptorTimeout> descriptor_timeout_of(const TracedThread& thread,
                                                       const KernelCall& call, std::int64_t result);

}  // namespace retake::process::trace
