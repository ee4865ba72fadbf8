#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>

#include "base/os/clock.h"

namespace retake::replay {

class Playback;

/// What the scripts of one run wait for: its clock, and its `release` steps.
class Holds {
 public:
  explicit Holds(Clock& clock) : clock_(clock) {}

  Nanos now() const { return clock_.now(); }
  void release(const std::string& name);
  bool delaying() const { return delaying_ > 0; }

 private:
  friend class Playback;
  Clock& clock_;
  std::set<std::string> released_;
  std::deque<Playback*> held_;  ///< In the order in which they got there.
  size_t delaying_ = 0;
};

/// Plays the steps of one connection's script in turn.
class Playback {
 public:
  struct Step {
    std::string hold;           ///< Waited for first.
    std::int64_t delay_ms = 0;  ///< Counts from the step before, or from the release.
    /// False where it needs more from the client; `play` then tries it again.
    std::function<bool()> attempt;
  };

  explicit Playback(Holds& holds) : holds_(holds) {}
  Playback(const Playback&) = delete;
  Playback& operator=(const Playback&) = delete;
  ~Playback() { stop(); }

  void add(Step step) { steps_.push_back(std::move(step)); }
  void play();
  /// For when the client leaves. How far short delays had got by then depends on the machine's
  /// load, so the steps behind them are played at once. The rest is dropped from the first hold,
  /// delay of a second or more, or step that needs the client.
  void play_out();
  void stop();

 private:
  friend class Holds;
  /// Whether the first step is due, and if not, starts the wait for it.
  bool is_due();
  void end_wait();

  Holds& holds_;
  std::deque<Step> steps_;
  Alarm alarm_;
  bool delaying_ = false;
  bool held_ = false;
  bool playing_ = false;
  bool hurried_ = false;
  size_t stops_ = 0;
};

}  // namespace retake::replay
