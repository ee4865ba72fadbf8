#pragma once

#include <functional>

#include "base/os/clock.h"

namespace retake::capture {

/// Ends a run that has taken too long. Up to `longest` of real time, it counts only what the run
/// spent asleep or on a CPU, so that a loaded host does not use its time up.
class Deadline {
 public:
  struct Usage {
    Nanos cpu = 0;  ///< Of the run and of retake, from any start.
    bool busy = false;
  };
  struct Hooks {
    std::function<Usage()> look;
    std::function<void()> expire;
  };

  Deadline(Clock& real_clock, Nanos allowed, Nanos longest, Hooks hooks);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

 private:
  void charge_after(Nanos pause);
  void charge(Nanos pause, Nanos since);

  Clock& clock_;
  Hooks hooks_;
  Nanos left_;
  std::optional<Nanos> cpu_;
  Alarm next_look_;
  Alarm end_;
};

}  // namespace retake::capture
