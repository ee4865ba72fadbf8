#pragma once

#include <optional>
#include <string>

#include "process/trace/schedule/thread_table.h"

namespace retake::process::trace {

/// Tells a thread that spins from one that computes, by running it an instruction at a time. One
/// whose registers and memory all come round again can never get further by itself.
///
/// The thread stands outside any call. It is left ready, unless it makes a stop of its own.
class SpinProbe {
 public:
  SpinProbe(ThreadTable& threads, ScheduledThread& thread);
  SpinProbe(const SpinProbe&) = delete;
  SpinProbe& operator=(const SpinProbe&) = delete;
  ~SpinProbe();

  /// The length of the loop, if there is one of at most `longest` instructions. The thread is then
  /// at a place in it that does not depend on where the probe began.
  std::optional<size_t> find_loop(size_t longest);
  /// Runs `length` instructions, and says whether all is as before.
  bool goes_round(size_t length);
  bool step();

 private:
  std::string registers(int set) const;
  std::string whole_state() const;

  ThreadTable& threads_;
  ScheduledThread& thread_;
  bool blocks_trap_;
};

}  // namespace retake::process::trace
