#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Advance& advance) {
  RunLoop& run_loop = context.run.run_loop;
  // Time starts once the programs have dealt with their input, and so have set their timers.
  if (run_loop.has_virtual_clock()) RETAKE_TRY(context.await_run(ReadyCondition::kInstant, true));
  const Alarm alarm = run_loop.clock().after(advance.ms * kMillisecond, [] {});
  WaitLoop wait(run_loop, context.program, context.time_left());
  while (alarm.pending() && wait.next()) wait.jump();
  if (alarm.pending()) return context.out_of_time();
  context.run.after =
      run_loop.has_virtual_clock() ? RunState::After::kAdvance : RunState::After::kWait;
  return {};
}

}  // namespace retake::capture
