#pragma once

#include <optional>
#include <vector>

#include "process/trace/schedule/call_table.h"
#include "process/trace/schedule/futex_queues.h"

namespace retake::process::trace {

/// Carries out the calls on futexes. A thread that backs out of a wait leaves the kernel's queue,
/// and so would miss its wake.
class FutexCalls {
 public:
  struct Outcome {
    enum class Kind {
      kLeftToKernel,  ///< It does not wait there.
      kTried,         ///< A lock with priority inheritance, whose state is all in its word.
      kQueued,
      kAnswered,
    };
    Kind kind = Kind::kLeftToKernel;
    std::int64_t answer = 0;
    std::vector<FutexQueues::Waiter> woken;
  };

  FutexCalls();

  /// `space` is as in a FutexWord.
  Outcome perform(const TracedThread& thread, std::uint64_t space, const KernelCall& call);
  void stop_waiting(pid_t thread) { queues_.remove(thread); }
  /// When a thread ends, the kernel changes and wakes its id's word and its robust locks.
  std::vector<FutexQueues::Waiter> wake_after_death();

 private:
  struct Caller {
    const TracedThread& thread;
    std::uint64_t space;
    FutexWord word(Address address, std::uint64_t flags) const;
    bool holds(const FutexWord& word, std::uint64_t value) const;
  };

  Outcome perform_classic(const Caller& caller, const KernelCall& call);
  Outcome wait(const Caller& caller, const std::vector<FutexQueues::Waiter>& words,
               Address timeout);
  Outcome wait_on_list(const Caller& caller, const KernelCall& call);
  Outcome wake(const FutexWord& word, int count, std::uint32_t bits);
  Outcome requeue(const FutexWord& from, const FutexWord& to, int wakes, int moves);
  Outcome change_and_wake(const Caller& caller, const KernelCall& call);

  FutexQueues queues_;
};

}  // namespace retake::process::trace
