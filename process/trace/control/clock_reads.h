#pragma once

#include <unordered_map>

#include "process/trace/arch.h"
#include "process/trace/control/virtual_clock.h"
#include "process/trace/tracer.h"

namespace retake::process::trace {

/// Answers the traced processes' reads of every clock, and moves time on for those that wait by
/// reading it. Each process reads a page of its own without a stop, until its reads are used up.
class ClockReads final : public Observer, public ClockReaders {
 public:
  ClockReads(Tracer& tracer, VirtualClock& clock);

  void on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) override;
  void on_exec(TracedThread& thread, StartStack* stack) override;
  void on_end(TracedThread& thread, int status) override;

  /// Gives the new time to every process that reads its page.
  void publish();
  void note_wait(const TracedThread& thread) override;
  /// Time has jumped, so nobody is in a busy wait.
  void note_jump() { reading_runs_ = {}; }
  /// The process has seen a file of this time, and must not read an earlier one from the clock.
  void keep_up_with(const TracedThread& thread, Nanos realtime);

 private:
  struct Reader {
    std::int64_t reads = 0;    ///< Since its last wait.
    std::int64_t granted = 0;  ///< The reads that its page had when it was last filled.
    std::int64_t next_tick = 0;
    Nanos spun = 0;  ///< How far its reads have moved the clock since its last wait.
    Nanos cpu = 0;   ///< The same over its life, which stands for its CPU time.
    Nanos earliest_realtime = INT64_MIN;
    bool has_read = false;
    bool has_page = true;  ///< After a vfork, the page is still the parent's.
  };

  void trap_clocks();
  void trap_usage();
  /// Counts a read that came as a system call, and returns what the clock shows.
  Nanos read(const TracedThread& thread, VirtualClock::Scale scale);
  void tick_if_repeated(const TracedProcess& process);
  void tick_if_busy(const TracedThread& thread, Reader& reader);
  bool awaits_woken_process(const TracedThread& thread);
  ClockPage page_for(const Reader& reader) const;
  bool write_times(const TracedThread& thread, const Reader& reader) const;
  void grant_reads(const TracedThread& thread, Reader& reader) const;

  Tracer& tracer_;
  VirtualClock& clock_;
  std::unordered_map<pid_t, Reader> readers_;
  /// By the hash of a command, how many of its runs have read the clock since the last jump.
  std::unordered_map<size_t, std::int64_t> reading_runs_;
  std::optional<Nanos> woken_at_;  ///< In real time.
  bool waits_for_woken_ = true;    ///< Until one has proved never to rest.
};

}  // namespace retake::process::trace
