#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/os/clock.h"
#include "base/os/loop.h"
#include "replay/event_log.h"
#include "replay/playback.h"
#include "replay/server_state.h"

namespace retake::replay {

/// Fills in the `{{...}}` values, or normalizes.
using TextMap = std::function<std::string(std::string_view)>;

/// What the servers of one run share. It outlives them all.
struct ServerContext {
  ServerContext(Loop& run_loop, Clock& clock, const Limits& run_limits)
      : loop(run_loop), limits(run_limits), holds(clock), event_log(run_limits, holds) {}

  size_t max_body_bytes() const { return static_cast<size_t>(limits.protocol_body_bytes); }

  Loop& loop;
  const Limits& limits;
  Holds holds;
  EventLog event_log;
  ServerState state;
  /// The run is held against a version 1 baseline, and must be recorded as it was then.
  bool for_version_1 = false;
  std::uint64_t activity = 0;  ///< Grows with every accept, read, write and close.
  std::int64_t websockets = 0;
};

}  // namespace retake::replay
