#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <vector>

namespace retake::process::trace {

/// Decides which thread runs next, from the schedule's number and what the threads have done.
///
/// Number 0 runs a thread until it blocks, yields or uses up its turn, and then the next by birth.
/// Every other number is a run of PCT (Burckhardt and others, ASPLOS 2010): threads get random
/// priorities, the highest that can run does, and at a few random calls the caller drops to the
/// lowest.
class Order {
 public:
  /// The calls that end a turn, so that a thread which polls cannot starve the others.
  static constexpr int kCallsPerTurn = 5000;

  explicit Order(std::int64_t number);

  bool is_random() const { return random_.has_value(); }
  void add(pid_t thread);
  void remove(pid_t thread);
  /// The first thread, by preference, that can run. `can_run` must not change the order.
  /// A pick that finds none leaves the order as it was, however often it is made.
  std::optional<pid_t> pick(const std::function<bool(pid_t)>& can_run);
  /// The thread is about to make a call. `contended` says that another could run in its place.
  void count_call(pid_t thread, bool contended);
  /// Every other thread comes before this one.
  void yield(pid_t thread);
  /// No thread can run, so the next to do so starts a whole turn.
  void rest() { calls_in_turn_ = 0; }

 private:
  std::vector<pid_t> threads_;  ///< By birth, or from the highest priority down.
  size_t first_ = 0;            ///< Where a pick starts. It stays 0 with priorities.
  pid_t running_ = 0;
  int calls_in_turn_ = 0;

  std::optional<std::mt19937_64> random_;
  std::uint64_t change_rate_ = 0;
  std::uint64_t contended_calls_ = 0;
};

}  // namespace retake::process::trace
