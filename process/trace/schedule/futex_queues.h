#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "process/trace/tracee.h"

namespace retake::process::trace {

/// A futex as one thread names it.
struct FutexWord {
  pid_t thread = 0;
  std::uint64_t space = 0;  ///< Threads that share all their memory have the same.
  Address address = 0;
  bool is_private = true;
};

/// Who waits on which futex, first come first served.
class FutexQueues {
 public:
  static constexpr std::uint32_t kAnyBit = UINT32_MAX;
  struct Waiter {
    FutexWord word;
    std::uint32_t expected = 0;
    std::uint32_t bits = kAnyBit;
    std::int64_t result = 0;  ///< What its call returns once it is woken.
  };
  /// Says whether two words at different places are the same memory.
  using AreAliases = std::function<bool(const FutexWord&, const FutexWord&)>;

  explicit FutexQueues(AreAliases are_aliases) : are_aliases_(std::move(are_aliases)) {}

  /// A thread may wait on several words.
  void add(const Waiter& waiter) { waiters_.push_back(waiter); }
  void remove(pid_t thread);
  /// Takes out and returns the first `count` threads that wait on the word with one of `bits`.
  std::vector<Waiter> wake(const FutexWord& word, int count, std::uint32_t bits = kAnyBit);
  /// The same for every waiter that `is_due` picks.
  std::vector<Waiter> wake_if(const std::function<bool(const Waiter&)>& is_due);
  /// Moves the first `count` waiters to the end of another word's queue, and says how many.
  int requeue(const FutexWord& from, const FutexWord& to, int count);

 private:
  bool are_same(const FutexWord& a, const FutexWord& b) const;

  AreAliases are_aliases_;
  std::vector<Waiter> waiters_;
};

}  // namespace retake::process::trace
