#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "process/proc_files.h"
#include "process/trace/schedule/scheduled_thread.h"
#include "process/trace/schedule/shared_cpu.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// What kind of stop waitpid has reported.
enum class StopKind { kFilter, kCallEdge, kSignal, kTrap, kOther };
StopKind kind_of_stop(int status);

/// The threads under a schedule, in order of birth, and the kernel's reports about them. It tells
/// the tracer of deaths and execs at once, and keeps every other stop with its thread.
class ThreadTable {
 public:
  explicit ThreadTable(Tracer& tracer) : tracer_(tracer), cpu_(tracer) {}

  auto begin() { return threads_.begin(); }
  auto end() { return threads_.end(); }
  ScheduledThread* find(pid_t id) const;
  ScheduledThread& add(const TracedThread& traced);
  /// It stays in the table until `sweep`, so that references to it last.
  void mark_ended(ScheduledThread& thread);
  /// Drops the threads that have ended, and returns their ids.
  std::vector<pid_t> sweep();

  /// Takes the reports that are waiting, and says whether there were any.
  bool collect();
  /// Takes one report. False where none comes within `patience`.
  bool await_any(Nanos patience);
  /// Resumes a thread that is sure to stop at once, and waits for that. False where it ends.
  bool step(ScheduledThread& thread, __ptrace_request request, int signal = 0);
  /// The same for a thread that runs.
  bool stop(ScheduledThread& thread);
  /// Lets the thread run, until a later report.
  void release(ScheduledThread& thread, __ptrace_request request);
  /// Hands the thread's stop to the tracer, which asks for it to be resumed.
  void pass_on(ScheduledThread& thread);

  /// The tracer turns to other work.
  void leave() { cpu_.leave(); }

  /// Something may have killed threads, or left one asleep in the kernel.
  void unsettle() { is_settled_ = false; }
  bool is_settled() const { return is_settled_; }
  /// Waits until every thread stands still, sleeps or is gone. False where `until` comes first.
  bool settle(Nanos until);
  /// Whether a thread has ended since the last call.
  bool take_deaths() { return std::exchange(has_deaths_, false); }
  void note_zombie(ScheduledThread& thread);

  /// Grows whenever a thread gets further.
  std::uint64_t steps() const { return steps_; }
  void count_step() { ++steps_; }

 private:
  bool await(ScheduledThread& thread);
  bool take_report(int flags);
  bool is_moving(ScheduledThread& thread);
  bool awaits_outer_parent();

  Tracer& tracer_;
  SharedCpu cpu_;
  std::list<ScheduledThread> threads_;
  std::unordered_map<pid_t, ScheduledThread*> by_id_;
  std::vector<pid_t> ended_processes_;
  bool is_settled_ = true;
  bool has_deaths_ = false;
  std::uint64_t steps_ = 0;
};

}  // namespace retake::process::trace
