#pragma once

#include <optional>

#include "base/os/clock.h"

namespace retake::process::trace {
class Scheduler;
}

namespace retake::capture {

class RunLoop;

/// Under `schedule`, has the threads and the outside take turns. The outside is all that the loop
/// serves, and the steps. It acts while no thread can run, and no thread runs until it has nothing
/// left to do, so each side always finds the other in the same state.
class Turns {
 public:
  Turns(RunLoop& run_loop, process::trace::Scheduler& scheduler);
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;
  ~Turns();

  /// Goes on until both sides are at rest, and says whether either did anything. Where that takes
  /// long it returns all the same, so that a wait can time out or guess.
  bool take();
  /// The same, and where nothing happens it waits for the outside.
  void serve(std::optional<Nanos> at_most);
  /// A step has sent keys, a signal or the like.
  void note_input();

 private:
  bool serve_outside();
  bool read_output();
  void keep_real_deadlines();

  RunLoop& run_loop_;
  process::trace::Scheduler& scheduler_;
};

}  // namespace retake::capture
