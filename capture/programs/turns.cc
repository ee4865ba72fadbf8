#include "capture/programs/turns.h"

#include <csignal>

#include "capture/programs/run_loop.h"
#include "capture/tracing/tracing.h"
#include "process/trace/schedule/scheduler.h"

namespace retake::capture {

Turns::Turns(RunLoop& run_loop, process::trace::Scheduler& scheduler)
    : run_loop_(run_loop), scheduler_(scheduler) {
  scheduler_.set_output_reader([this] { return read_output(); });
}

Turns::~Turns() { scheduler_.set_output_reader(nullptr); }

bool Turns::take() {
  using Halt = process::trace::Scheduler::Halt;
  constexpr Nanos kSlice = 10 * kMillisecond;
  constexpr Nanos kLongestTake = 500 * kMillisecond;
  const std::uint64_t activity_before = run_loop_.activity();
  const Nanos start = monotonic_now();
  for (Nanos now = start;;) {
    const bool admits = !scheduler_.is_busy();
    if (admits) scheduler_.admit(serve_outside());
    const std::uint64_t steps_before = scheduler_.steps();
    for (Program& program : run_loop_.programs()) program.io->holds_answers = true;
    const Halt halt = scheduler_.run(now + kSlice);
    if (halt == Halt::kIdle && admits && scheduler_.steps() == steps_before) {
      return run_loop_.activity() != activity_before;
    }
    if (halt == Halt::kBusy) keep_real_deadlines();
    now = monotonic_now();
    if (run_loop_.interrupted() || run_loop_.parts().tracing->fault()) return true;
    if (halt == Halt::kBusy && now - start > kLongestTake) return true;
    // Threads that talk with the outside for ever never use up a slice.
    if (now - start > 2 * kLongestTake) return true;
  }
}

void Turns::serve(std::optional<Nanos> at_most) {
  // The kernel's own timers, as of TCP, can free a parked thread without waking the loop.
  constexpr Nanos kLongestWait = 10 * kMillisecond;
  if (take()) return;
  const Alarm wake = run_loop_.parts().real_clock.after(at_most.value_or(kLongestWait), [] {});
  run_loop_.parts().loop.run_once();
}

void Turns::note_input() {
  if (scheduler_.is_busy()) scheduler_.note_forced("input was sent to a busy program");
}

bool Turns::serve_outside() {
  constexpr int kMostRounds = 1000;  // A real server may never stop sending.
  for (int round = 0; round < kMostRounds; ++round) {
    const std::uint64_t before = run_loop_.activity();
    run_loop_.parts().loop.run_pending();
    run_loop_.flush();
    run_loop_.answer_queries();
    if (run_loop_.activity() == before) return round > 0;
  }
  return true;
}

bool Turns::read_output() {
  const std::uint64_t before = run_loop_.activity();
  run_loop_.flush();
  return run_loop_.activity() != before;
}

/// What protects the user cannot wait for the outside's turn.
void Turns::keep_real_deadlines() {
  read_output();
  run_loop_.parts().real_clock.fire_due();
  sigset_t pending;
  ::sigpending(&pending);
  for (const int cancels : {SIGINT, SIGTERM, SIGHUP}) {
    if (sigismember(&pending, cancels) == 1) run_loop_.parts().loop.run_pending();
  }
}

}  // namespace retake::capture
