#pragma once

#include "base/os/clock.h"

namespace retake::process::trace {

/// How long busy work may keep a virtual clock still. It may be a loop that only a timer ends, but
/// to fire one makes the run depend on the host's speed, so it gets all that the run can spare.
struct Patience {
  Nanos run_timeout = 0;
  Nanos longest_run = 0;  ///< In real time, with the grace for load.

  /// The real time counts only on a loaded host, where the run would time out first.
  bool has_run_out(Nanos cpu, Nanos real) const {
    return cpu >= run_timeout / 3 || real >= longest_run / 2;
  }
};

}  // namespace retake::process::trace
