#include "capture/steps/step_context.h"

#include "capture/plan/populate_root.h"
#include "schemas/enum_names.h"
#include "schemas/scenario/step_text.h"

namespace retake::capture {
namespace {

constexpr Nanos kLongestEscapeTimeout = 1500 * kMillisecond;

}  // namespace

StepContext::StepContext(RunState& its_run, const Plan::PlannedStep& planned)
    : run(its_run),
      step(planned.step),
      command(planned.command),
      program(step.program.empty() ? run.shell.program()
                                   : run.run_loop.program_named(step.program)) {}

void StepContext::begin_acting() {
  if (frames_before) return;
  frames_before = run.log.frame_count();
  std::vector<StepRecord>& taken = run.observation.steps;
  if (!taken.empty() && taken.back().frames_after < 0) taken.back().frames_after = *frames_before;
}

Result<std::optional<std::string>> StepContext::read_input() const {
  if (!step.input) return std::nullopt;
  return capture::read_input(run.host.scenario, *step.input, run.host.layout);
}

Result<> StepContext::accept(const WaitResult& result, Program* awaited, bool may_have_ended) {
  switch (result.outcome) {
    case WaitResult::Outcome::kReady:
      if (guessed.empty()) guessed = result.guessed;
      return {};
    case WaitResult::Outcome::kEnded:
      settle(run.run_loop, *awaited);
      return may_have_ended ? Result<>() : program_ended();
    case WaitResult::Outcome::kNeverReady:
      return fail(Status::kFailed,
                  "{} is not reading its input, and nothing is left that could wake it; "
                  "`ready: false` on the step sends the input regardless",
                  awaited->label());
    default: return out_of_time();
  }
}

Result<> StepContext::await(ReadyCondition need) {
  if (!step.wait_until_ready)
    return program->ending ? accept({WaitResult::Outcome::kEnded}, program, false) : Result<>();
  const WaitResult result = await_ready(run.run_loop, *program, need, time_left());
  RETAKE_TRY(accept(result, program, false));
  // A program that is interrupted at work has drawn as much as the host's speed let it.
  if (inside_piece || need == ReadyCondition::kReader || *result.guessed == '\0')
    keep_screen(*program);
  return {};
}

void StepContext::keep_screen(Program& ready) {
  if (step.at_ms || ready.io->terminal() == nullptr) return;
  if (inside_piece) return ready.io->views().front().mark_seen();
  ready.step_screens.keep(*ready.io, pieces_sent == 0
                                         ? run.last_action()
                                         : format("{}, part {}", describe(step), pieces_sent));
}

Result<> StepContext::await_screen() {
  if (program != nullptr && program->role != Program::Role::kRunLine) {
    WaitResult result{program->ending ? WaitResult::Outcome::kEnded : WaitResult::Outcome::kReady};
    if (step.wait_until_ready)
      result = await_ready(run.run_loop, *program, run.need_for_screen(), time_left());
    RETAKE_TRY(accept(result, program, true));
    io().flush();
    if (!program->ending || !run.run_loop.has_company()) return {};
  }
  return await_run(run.need_for_quiet(), true);
}

Result<> StepContext::await_run(ReadyCondition need, bool may_have_ended) {
  if (!step.wait_until_ready && (may_have_ended || run.run_loop.has_company())) return {};
  if (program == nullptr || run.run_loop.has_company()) {
    return accept(await_quiet_run(run.run_loop, need, time_left()), nullptr, true);
  }
  if (!may_have_ended) return await(need);
  return accept(await_ready(run.run_loop, *program, need, time_left()), program, true);
}

Result<> StepContext::await_idle_programs() {
  if (!step.wait_until_ready) return {};
  const ReadyCondition need =
      run.after == RunState::After::kInput ? ReadyCondition::kIdle : run.need_for_quiet();
  bool is_quiet = run.run_loop.parts().reaper.childless();
  for (Program& other : run.run_loop.programs()) {
    if (!other.is_separate() || !other.is_running()) continue;
    RETAKE_TRY(accept(await_ready(run.run_loop, other, need, time_left()), &other, true));
    is_quiet = !other.ending;
    if (is_quiet) keep_screen(other);
  }
  if (is_quiet) return {};
  return accept(await_quiet_run(run.run_loop, run.need_for_quiet(), time_left()), nullptr, true);
}

Result<> StepContext::await_condition(const std::function<bool()>& holds, bool of_program) {
  const Result<> done = watch_for(holds, of_program);
  run.note_wait();
  return done;
}

Result<> StepContext::watch_for(const std::function<bool()>& holds, bool of_program) {
  constexpr Nanos kAlarmPatience = 3 * kSecond;
  const Nanos near = run.run_loop.clock().now() + Horizon::kUsual;
  const bool ends_with_program = program != nullptr && (of_program || !run.run_loop.has_company());
  WaitLoop wait(run.run_loop, program, time_left());
  wait.expect_timers_beside_work();
  while (wait.next()) {
    if (ends_with_program && program->ending) {
      settle(run.run_loop, *program);
      io().flush();
      return holds() ? Result<>() : program_ended();
    }
    const bool may_look =
        wait.quiet() != nullptr || !step.wait_until_ready || wait.times().spun >= kShortestSpin;
    if (may_look && (program == nullptr || !io().in_synchronized_update()) && holds()) return {};
    if (!step.timeout_ms && wait.has_deadline_by(near) && wait.quiet()->waiting.reader) {
      wait.skip(near);
      continue;
    }
    if (wait.pass_time()) continue;
    if (run.log.truncated()) return fail(Status::kInconclusive, "the output passed its limit");
    // A step with its own time-out is given all of it where an alarm cannot be ruled out.
    if (wait.quiet() == nullptr || (step.timeout_ms && wait.quiet()->waiting.may_have_alarm))
      continue;
    if (!nothing_can_wake(wait.scan(), wait.times(), kAlarmPatience)) continue;
    if (holds()) return {};
    return fail(Status::kFailed,
                "nothing more will come, as every process is blocked, with no timer due in time");
  }
  return out_of_time();
}

bool StepContext::await_time() {
  const Nanos at = *step.at_ms * kMillisecond;
  const Nanos cpu_limit = run.cpu_of_setup + at + (step.is<verb::Signal>() ? 0 : kSecond);
  return await_moment(
      run.run_loop, *program,
      {run.log.started_at() + at, at - std::exchange(run.last_event_at, at), cpu_limit});
}

Result<> StepContext::send(std::string_view bytes, Horizon::Cause cause) {
  if (!io().accepts_input()) return fail(Status::kFailed, "standard input is already closed");
  if (io().would_overflow_line(bytes)) {
    return fail(
        Status::kFailed,
        "the line is longer than the terminal's line limit of {} bytes, and the kernel would "
        "drop the rest; give it as `stdin`, or use `stdio: pipes`",
        pty::kCanonicalLineLimit);
  }
  begin_acting();
  io().send(bytes);
  inside_piece = !step.is<verb::Press>() && !bytes.ends_with('\r');
  if (!inside_piece) ++pieces_sent;
  if (bytes.ends_with('\x1b')) program->habits.answer_horizon = kLongestEscapeTimeout;
  program->habits.signalled = false;
  run.note_input(cause);
  return {};
}

Result<> StepContext::send_lines(std::string_view text) {
  const char line_end = io().terminal() != nullptr ? '\r' : '\n';
  while (!text.empty()) {
    const size_t size = std::min(text.size() - 1, text.find(line_end)) + 1;
    RETAKE_TRY(await(ReadyCondition::kReader));
    RETAKE_TRY(send(text.substr(0, size)));
    text.remove_prefix(size);
  }
  return {};
}

Result<Position> StepContext::locate(const verb::Spot& spot) {
  const pty::Emulator& view = io().views().front();
  sought = expand(spot.text);
  const auto at = sought.empty() ? spot.cell : view.find(sought);
  if (!at) return fail(Status::kFailed, "the text is not on the screen");
  if (at->column >= view.size().columns || at->row >= view.size().rows) {
    return fail(Status::kFailed, "that cell is off the screen; columns and rows count from 0");
  }
  sought.clear();
  program->pointer = at;
  return *at;
}

std::optional<std::int64_t> StepContext::time_left() const {
  if (!step.timeout_ms) return std::nullopt;
  return *step.timeout_ms - elapsed() / kMillisecond;
}

Failure StepContext::out_of_time() const {
  if (run.run_loop.interrupted())
    return fail(Status::kFailed, "{}", run.run_loop.describe_interruption());
  return fail(Status::kFailed, "its timeout_ms of {} passed", step.timeout_ms.value_or(0));
}

Failure StepContext::program_ended() const {
  if (program->ending->not_started) return fail(*program->ending->not_started);
  return fail(Status::kFailed, "{} had {}{}", program->label(),
              program->ending->signal ? "been " : "", exit_words(program->exit()));
}

}  // namespace retake::capture
