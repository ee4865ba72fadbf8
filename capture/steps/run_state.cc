#include "capture/steps/run_state.h"

namespace retake::capture {

RunState::RunState(RunHost& its_host)
    : host(its_host),
      run_loop(host.run_loop()),
      log(host.scenario.limits, run_loop.clock(), host.options.evidence || host.options.frames,
          host.options.evidence),
      setup_log(Limits(), run_loop.clock(), false, false),
      sampler(static_cast<size_t>(host.scenario.limits.processes)) {}

Result<Program*> RunState::start_observed(const Plan::Command& command, Program program,
                                          ProgramIo::Setup io) {
  const bool is_first = shown == nullptr;
  RETAKE_ASSIGN(shown, host.start(command, std::move(program), std::move(io), log));
  if (is_first) {
    host.sandbox().log("start", {});
    if (host.options.evidence || host.options.frames) run_loop.start_sampling(sampler);
  }
  after = After::kInput;
  return shown;
}

ReadyCondition RunState::need_for_screen() const {
  return after == After::kInput ? ReadyCondition::kScreen : need_for_quiet();
}

ReadyCondition RunState::need_for_quiet() const {
  return after == After::kAdvance ? ReadyCondition::kInstant : ReadyCondition::kQuiet;
}

void RunState::check_limits(std::optional<int> signal) {
  if (auto limit = host.sandbox().limit_passed(signal)) {
    run_loop.interrupt({ExitReason::kResourceLimit, std::move(*limit)});
  }
}

}  // namespace retake::capture
