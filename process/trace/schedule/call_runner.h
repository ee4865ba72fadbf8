#pragma once

#include <functional>

#include "process/trace/schedule/futex_calls.h"
#include "process/trace/schedule/thread_table.h"

namespace retake::process::trace {

/// Takes threads through their calls so that none blocks in the kernel, where it could wake and go
/// on beside another. A call that may block is made with an interrupt pending. If the kernel backs
/// out of it, the thread is parked at its entry, and tries again after others have acted.
class CallRunner {
 public:
  CallRunner(ThreadTable& threads, Clock& clock) : threads_(threads), clock_(clock) {}

  /// Empties the terminals and pipes that retake reads, and says whether they held anything.
  std::function<bool()> read_output;
  bool drain();

  /// Notes the call of a thread whose entry the tracer has just handled.
  static void open(ScheduledThread& thread);
  /// Makes that call. The thread is then running, parked, ready to return, or gone.
  void make(ScheduledThread& thread);
  /// Tries again for a parked thread, if anything has happened that could end its wait.
  void retry(ScheduledThread& thread);
  /// For a running thread that has stopped at the exit. It may have to make the call again.
  void on_exit(ScheduledThread& thread);
  /// Takes a thread that is at the entry of a call out of the kernel and in again, which drops an
  /// interrupt that came too late to stop it.
  void enter_afresh(ScheduledThread& thread);

  void forget(ScheduledThread& thread);
  void note_deaths();
  /// Something has happened that a parked thread may be waiting for.
  void note_change() { ++changes_; }

 private:
  enum class Progress { kFinished, kTryAgain, kBlocked };

  void start(ScheduledThread& thread, bool awaits_exit);
  void make_futex_call(ScheduledThread& thread);
  void wake(const std::vector<FutexQueues::Waiter>& waiters);
  void park_unless_signalled(ScheduledThread& thread);
  void try_call(ScheduledThread& thread);
  Progress judge(ScheduledThread& thread, bool must_return);
  bool drain_after(const OpenCall& call, std::int64_t result, bool is_short);
  bool set_timeout(ScheduledThread& thread, std::int64_t result);
  Progress finish(ScheduledThread& thread, std::int64_t result);
  void enter(ScheduledThread& thread, const KernelCall& call, bool from_entry);

  ThreadTable& threads_;
  Clock& clock_;
  FutexCalls futexes_;
  std::uint64_t changes_ = 0;
  std::int64_t written_since_drain_ = 0;
  bool drained_in_try_ = false;
};

}  // namespace retake::process::trace
