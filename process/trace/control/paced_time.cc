#include "process/trace/control/paced_time.h"

namespace retake::process::trace {

PacedTime::PacedTime(Tracer& tracer, Clock& real_clock)
    : real_clock_(real_clock),
      reads_(tracer, clock_),
      waits_(tracer, clock_, reads_),
      signal_timers_(tracer, clock_),
      timer_files_(tracer, clock_) {
  tracer.observe(*this);
  clock_.after_move = [this] { reads_.publish(); };
  timer_files_.on_out_of_reach = [this] { release(); };
}

void PacedTime::release() {
  if (is_released()) return;
  clock_.run_by_itself();
  reads_.publish();
  waits_.hand_back();
  clock_.on_new_deadline = [this] { await_next_deadline(); };
  await_next_deadline();
}

void PacedTime::await_next_deadline() {
  const auto deadline = clock_.next_deadline();
  if (!deadline) return;
  next_deadline_ = real_clock_.after(*deadline - clock_.now(), [this] {
    clock_.tick(0);
    await_next_deadline();
  });
}

}  // namespace retake::process::trace
