#include "capture/steps/run_state.h"

#include <algorithm>

namespace retake::capture {

RunState::RunState(RunHost& its_host)
    : host(its_host),
      run_loop(host.run_loop()),
      log(host.scenario.limits, run_loop.clock(), host.options.evidence || host.options.frames,
          host.options.evidence),
      setup_log(Limits(), run_loop.clock(), false, false),
      sampler(static_cast<size_t>(host.scenario.limits.processes)) {
  const auto& steps = host.scenario.steps;
  const bool is_old = host.options.capture_version == 1;
  const auto advances = [](const Step& step) { return step.is<verb::Advance>(); };
  run_loop.timing = {
      .brief = is_old || (steps && std::any_of(steps->begin(), steps->end(), advances)),
      .holds_answers = !is_old && steps && host.options.driver == nullptr};
}

Result<Program*> RunState::start_observed(const Plan::Command& command, Program program,
                                          ProgramIo::Setup io) {
  const bool is_first = shown == nullptr;
  io.recording = {.as_version_1 = host.options.capture_version == 1,
                  .all_drawn = !host.scenario.expect.empty()};
  RETAKE_ASSIGN(shown, host.start(command, std::move(program), std::move(io), log));
  if (is_first) {
    host.sandbox().log("start", {});
    if (host.options.evidence || host.options.frames) run_loop.start_sampling(sampler);
  }
  note_input();
  shown->habits.horizon.restart(Horizon::Cause::kStart, run_loop.clock().now());
  return shown;
}

void RunState::note_input(Horizon::Cause cause) {
  after = After::kInput;
  run_loop.restart_horizons(cause);
}

Horizon::Cause RunState::between_keys() const {
  return run_loop.timing.brief ? Horizon::Cause::kInput : Horizon::Cause::kKey;
}

void RunState::note_wait(After kind) {
  after = kind;
  run_loop.restart_horizons(Horizon::Cause::kWait);
}

void RunState::note_action(std::string step) {
  action_times = step == action ? action_times + 1 : 1;
  action = std::move(step);
}

std::string RunState::last_action() const {
  return action_times == 1 ? action : format("{} ({})", action, action_times);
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
