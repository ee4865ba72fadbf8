#include "capture/executor.h"

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/text.h"
#include "capture/failure_state.h"
#include "capture/programs/observe_output.h"
#include "capture/readiness/background_work.h"
#include "capture/steps/live_session.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

std::string why_not_started(const Error& error, const std::string& path) {
  if (error.error_number == ENOENT && path_exists(path)) {
    return "The file exists, so its interpreter or loader is what is missing or hidden. "
           "Check its #! line, which must not end in CR LF.";
  }
  return error.error_number == ENOEXEC ? "A script needs a #! line; no shell is implied." : "";
}

bool is_deadline(ExitReason reason) {
  return reason == ExitReason::kTimeout || reason == ExitReason::kIdleTimeout;
}

bool has_crashed(const Exit& exit) {
  constexpr int kFaults[] = {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE};
  return std::count(std::begin(kFaults), std::end(kFaults), exit.signal) > 0;
}

/// `exit` in a run that `cause` cut short. A deadline kills what has not ended.
Exit cut_short(Exit exit, const std::optional<Interruption>& cause) {
  if (!cause) return exit;
  if (exit.reason == ExitReason::kStopped && is_deadline(cause->reason)) exit.signal = SIGKILL;
  exit.reason = cause->reason;
  exit.limit = cause->limit;
  return exit;
}

}  // namespace

Executor::Executor(RunHost& host) : run_(host) {
  if (host.options.follow || host.options.driver != nullptr) {
    run_.log.on_output = [this](const auto& program, auto stream, auto bytes) {
      show_output(program, stream, bytes);
    };
  }
}

Executor::~Executor() { run_.run_loop.drop_streams(); }

std::optional<Problem> Executor::run() {
  const bool finished = take_steps() && await_programs();
  const std::optional<Problem> not_started = find_failed_start();
  if (!not_started) conclude(finished);
  end_everything(!not_started);
  for (auto& [source, stream] : followed_)
    run_.host.options.follow(stream.finish(normalize::Completeness::kCut));
  return not_started;
}

/// False where a step failed, or the run was cut short before the last.
bool Executor::take_steps() {
  const std::vector<Plan::PlannedStep>& steps = run_.host.plan.steps;
  if (!steps.front().step.is<verb::BeginCapture>()) run_.run_loop.start_deadlines(nullptr);
  for (const Plan::PlannedStep& planned : steps) {
    // A step that the scenario spells out fails by itself, and says where the run stood.
    const bool is_line = planned.step.is<verb::RunShellLine>();
    if (is_line && run_.shown != nullptr &&
        (run_.run_loop.interrupted() || run_.shown->ending->not_started))
      return false;
    run_.observation.failure_state = step_runner_.take(planned);
    if (run_.observation.failure_state) {
      hand_over_failed_run(run_, step_runner_, planned.step);
      return false;
    }
    if (!step_runner_.events_missed()) continue;
    run_.observation.notes.push_back(
        format("the run ended before {}", count_of(&steps.back() - &planned + 1, "event")));
    break;
  }
  if (run_.host.options.driver != nullptr) {
    LiveSession live(run_, step_runner_, *run_.host.options.driver);
    run_.host.options.driver->drive(live);
  }
  return true;
}

/// Waits until each program has ended or, where there are steps, wants more. False where the run is
/// cut short first.
bool Executor::await_programs() {
  const bool may_stop = run_.host.scenario.steps || run_.host.options.driver != nullptr;
  for (Program& program : run_.run_loop.programs()) {
    if (program.role == Program::Role::kShellLine && !program.ending) return false;
    if (program.name.empty()) continue;
    if (!may_stop && !serve_until(run_.run_loop, [&] { return program.ending.has_value(); }))
      return false;
    if (!program.ending) {
      const Nanos started = monotonic_now();
      const bool is_target = program.name == kMainProgram;
      const WaitResult result = await_ready(
          run_.run_loop, program,
          is_target ? ReadyCondition::kBeforeStop : ReadyCondition::kIdleBeforeStop, std::nullopt);
      if (result.outcome == WaitResult::Outcome::kInterrupted && !program.ending) return false;
      if (*result.guessed != '\0') {
        run_.observation.steps.push_back({"(the steps ran out)", 0, run_.log.elapsed_ms(),
                                          (monotonic_now() - started) / kMicrosecond,
                                          result.guessed, false, run_.log.frame_count(),
                                          evidence_name(&program)});
      }
    }
    if (program.ending && !run_.run_loop.interrupted()) settle(run_.run_loop, program);
  }
  return true;
}

/// A program that could not be executed is the cause of whatever failed after it.
std::optional<Problem> Executor::find_failed_start() {
  std::optional<FailureState>& failure = run_.observation.failure_state;
  bool any_started = false;
  for (const Program& program : run_.run_loop.programs()) {
    if (program.role == Program::Role::kSetup) continue;
    if (program.ending && program.ending->not_started) {
      const Error& error = *program.ending->not_started;
      failure = {error.status, error.message, program.place, "",
                 why_not_started(error, program.host_path)};
      break;
    }
    any_started = true;
  }
  if (any_started || !failure) return std::nullopt;
  const auto& cause = run_.run_loop.interruption();
  if (cause && cause->fault) return cause->fault;
  return Problem{failure->status, failure->summary, failure->detail, failure->place};
}

void Executor::conclude(bool finished) {
  RunLoop& run_loop = run_.run_loop;
  Observation& observation = run_.observation;
  const Scenario& scenario = run_.host.scenario;
  std::optional<int> signal;
  for (Program& program : run_loop.programs()) {
    if (program.name.empty() || !program.ending) continue;
    if (!finished && !run_loop.interrupted()) settle(run_loop, program);
    if (!signal) signal = program.ending->signal;
  }
  run_.check_limits(signal);
  wall_time_ = monotonic_now() - *run_.capture_began;

  // A deadline that passes while descendants settle changes nothing about how the programs ended.
  std::optional<Interruption> cause = run_loop.interruption();
  if (cause && finished && is_deadline(cause->reason)) cause.reset();
  if (cause && !observation.failure_state && scenario.expect.reason != cause->reason) {
    observation.failure_state = {.summary = run_loop.describe_interruption(),
                                 .place = scenario.target_place};
    if (run_.shown != nullptr)
      add_screen_and_processes(run_loop, *run_.shown, *observation.failure_state);
  }
  if (cause && cause->reason == ExitReason::kCancelled && observation.failure_state) {
    observation.failure_state->status = Status::kInconclusive;
  }
  if (cause && !scenario.shell.empty())
    observation.commands.back().exit = cut_short(observation.commands.back().exit, cause);
  if (!cause && observation.failure_state) cause = {ExitReason::kStepFailed};

  const auto final_exit = [&](const Exit& exit) {
    return exit.reason == ExitReason::kStopped ? cut_short(exit, cause) : exit;
  };
  for (ObservedCommand& command : observation.commands) command.exit = final_exit(command.exit);
  std::optional<Exit> exit;
  for (Program& program : run_loop.programs()) {
    if (program.name.empty()) continue;
    const bool stopped = !cause && !program.ending;
    if (program.name == kMainProgram) {
      exit = program.exit();
      observation.target_exit_checked = program.exit_checked;
      observe_output(program, stopped, run_.host, run_.log, observation.target.emplace());
    } else {
      observation.programs.push_back(
          {program.name, program.place,
           program.exit_checked || (program.signalled && !has_crashed(program.exit())),
           final_exit(program.exit())});
      observe_output(program, stopped, run_.host, run_.log, observation.programs.back().output);
    }
  }
  if (!exit && !observation.commands.empty()) exit = observation.commands.back().exit;
  if (!exit && !observation.programs.empty()) exit = observation.programs.back().exit;
  observation.exit = cut_short(exit.value_or(Exit{.reason = ExitReason::kStopped}), cause);
}

void Executor::end_everything(bool started) {
  RunHost& host = run_.host;
  RunLoop& run_loop = run_.run_loop;
  Observation& observation = run_.observation;
  for (const pid_t pid : started ? run_loop.leftovers() : std::vector<pid_t>()) {
    observation.leftovers.push_back(process::command_line_of(pid));
    run_loop.note_pid(process::inner_pid_of(pid).value_or(pid));
  }
  host.services().stop_supervising();
  if (host.tracing() != nullptr) host.tracing()->stop_recording();
  // Dying processes can still write, so all that can be fixed before the kill is fixed before it.
  const bool alive = !host.reaper().childless();
  const bool still = started && alive &&
                     (observation.exit.reason == ExitReason::kStopped ||
                      run_loop.look(run_loop.last_program()).has_value());
  if (still) observation.files_after = host.snapshot_files();
  const std::set<std::string> unfinished = run_loop.files_of_unfinished_jobs();
  for (Program& program : run_loop.programs()) {
    if (program.command)
      observe_output(program, false, host, run_.log, observation.commands[*program.command].output);
  }
  if (alive)
    host.sandbox().log("kill", {{"reason", std::string(name_of(observation.exit.reason))}});
  tree_ended_ = run_loop.end_tree();
  if (started && !still) observation.files_after = host.snapshot_files();
  leave_out_files(unfinished, observation);
}

void Executor::show_output(const std::string& program, Frame::Stream stream,
                           std::string_view bytes) {
  const RunOptions& options = run_.host.options;
  if (options.driver != nullptr) options.driver->on_output(bytes);
  if (!options.follow) return;
  auto found = followed_.find({program, stream});
  if (found == followed_.end())
    found = followed_.try_emplace({program, stream}, run_.host.normalizer()).first;
  options.follow(found->second.push(bytes));
}

}  // namespace retake::capture
