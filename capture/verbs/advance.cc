#include "capture/verbs/verbs.h"

namespace retake::capture {

Result<> perform(StepContext& context, const verb::Advance& advance) {
  RunLoop& run_loop = context.run.run_loop;
  const bool is_set = run_loop.scenario().clock.has_value();
  // Time starts once the programs have dealt with their input, and so have set their timers.
  if (is_set) RETAKE_TRY(context.await_run(ReadyCondition::kInstant, true));
  context.begin_acting();
  const Alarm alarm = run_loop.clock().after(advance.ms * kMillisecond, [] {});
  WaitLoop wait(run_loop, context.program, context.time_left());
  wait.expect_timers_beside_work();
  while (alarm.pending() && wait.next()) wait.pass_time();
  if (alarm.pending()) return context.out_of_time();
  context.run.note_wait(is_set ? RunState::After::kAdvance : RunState::After::kWait);
  return {};
}

}  // namespace retake::capture
