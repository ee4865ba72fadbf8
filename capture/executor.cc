#include "capture/executor.h"

#include <algorithm>
#include <csignal>

#include "base/os/files.h"
#include "base/os/signals.h"
#include "base/text.h"
#include "capture/failure_state.h"
#include "capture/plan/populate_root.h"
#include "capture/steps/events.h"
#include "capture/steps/live_session.h"
#include "capture/steps/steps.h"
#include "schemas/names.h"

namespace retake::capture {
namespace {

using PlanRole = Plan::Command::Role;

Problem problem_at(const SourceLocation& place, const Error& error) {
  return {error.status, error.message, "", place};
}

Problem explain_failed_start(const Error& error, const std::string& path,
                             const SourceLocation& place) {
  Problem problem = problem_at(place, error);
  if (error.error_number == ENOENT && path_exists(path)) {
    problem.detail =
        "The file exists, so its interpreter or loader is what is missing or hidden. "
        "Check its #! line, which must not end in CR LF.";
  } else if (error.error_number == ENOEXEC) {
    problem.detail = "A script needs a #! line; no shell is implied.";
  }
  return problem;
}

std::string describe_deadline(const Scenario& scenario, const Interruption& cause,
                              std::int64_t timeout_ms) {
  switch (cause.reason) {
    case ExitReason::kTimeout: return format("timeout_ms ({}) passed", timeout_ms);
    case ExitReason::kIdleTimeout:
      return format("idle_timeout_ms ({}) passed with no output", scenario.idle_timeout_ms);
    case ExitReason::kResourceLimit: return format("resources.{} was passed", cause.limit);
    default: return "the run was cancelled";
  }
}

}  // namespace

Executor::Executor(RunHost& host)
    : host_(host),
      run_loop_(*host.run_loop),
      observation_(host.observation),
      log_(host.scenario.limits, run_loop_.clock(), host.options.evidence || host.options.frames,
           host.options.evidence),
      setup_log_(Limits(), run_loop_.clock(), false, false),
      sampler_(static_cast<size_t>(host.scenario.limits.processes)) {
  if (host.options.follow || host.options.driver != nullptr) {
    log_.on_output = [this](auto stream, auto bytes) { show_output(stream, bytes); };
  }
}

Executor::~Executor() { run_loop_.drop_streams(); }

std::optional<Problem> Executor::run() {
  auto not_started = prepare();
  if (!not_started) not_started = run_targets();
  end_everything();
  if (not_started) return not_started;
  for (size_t i = 0; i < streams_.size(); ++i) {
    if (!observation_.commands[i].output.on_terminal) {
      observe_output(observation_.commands[i], *streams_[i], false);
    }
  }
  for (auto& stream : followed_) host_.options.follow(stream.finish(normalize::Completeness::kCut));
  return std::nullopt;
}

std::optional<Problem> Executor::prepare() {
  const Scenario& scenario = host_.scenario;
  if (scenario.setup.empty() && scenario.services.empty()) return std::nullopt;
  run_loop_.start_deadlines(nullptr);
  const auto started = host_.services->start(
      [&](const auto& done, bool need_quiet) { return serve_until(run_loop_, done, need_quiet); });
  if (!started) return problem_at({}, started.error());
  const ShellLine* line = scenario.setup.data();
  for (const Plan::Command& command : host_.plan.commands) {
    if (command.role != PlanRole::kSetup) continue;
    if (auto problem = run_setup_line(command, *line++)) return problem;
  }
  run_loop_.call_the_living_helpers();
  host_.network->forget_events();
  return std::nullopt;
}

std::optional<Problem> Executor::run_setup_line(const Plan::Command& command,
                                                const ShellLine& line) {
  auto input = read_input(host_.scenario, line.input.value_or(InputSource()), host_.layout);
  const auto started = input.and_then([&](std::string& bytes) {
    return host_.start(command, {.input = std::move(bytes)}, setup_log_);
  });
  if (!started) return problem_at(line.place, started.error());
  serve_until(run_loop_, [&] { return run_loop_.root_ending().has_value(); });
  const auto ending = run_loop_.root_ending();
  if (ending && ending->code == 0) {
    Readiness(run_loop_).settle();
    return std::nullopt;
  }
  if (ending && ending->not_started) return problem_at(line.place, *ending->not_started);
  if (!ending && run_loop_.interruption()->fault) return run_loop_.interruption()->fault;

  std::string how;
  if (!ending) {
    how = describe_deadline(host_.scenario, *run_loop_.interruption(), run_loop_.timeout_ms());
  } else {
    how = ending->code ? format("exit code {}", *ending->code) : signal_name(*ending->signal);
  }
  ProgramIo& io = run_loop_.io();
  io.flush();
  return Problem{Status::kInconclusive, format("setup failed ({}): {}", how, trim(line.run)),
                 std::string(trim(io.standard_output() + io.standard_error())), line.place};
}

std::optional<Problem> Executor::run_targets() {
  const Scenario& scenario = host_.scenario;
  observation_.files_before = host_.snapshot_files();
  if (host_.options.evidence) host_.hash_executable();
  if (host_.options.follow) followed_.assign(3, normalize::SecretStream(host_.normalizer()));
  const Nanos started = monotonic_now();
  log_.start();
  run_loop_.start_deadlines(&log_);
  const ShellLine* line = scenario.shell.data();
  for (const Plan::Command& command : host_.plan.commands) {
    if (!command.is_target()) continue;
    if (!observation_.commands.empty()) {
      if (observation_.exit.reason != ExitReason::kExited || run_loop_.interrupted()) break;
      observation_.commands.back().files_after = host_.snapshot_files();
    }
    const bool is_line = command.role == PlanRole::kShellLine;
    if (auto problem = run_target(command, is_line ? line++ : nullptr)) return problem;
  }
  wall_time_ = monotonic_now() - started;
  return std::nullopt;
}

std::optional<Problem> Executor::run_target(const Plan::Command& command, const ShellLine* line) {
  const Scenario& scenario = host_.scenario;
  ProgramIo::Setup io{host_.terminal ? &*host_.terminal : nullptr, scenario.terminal};
  io.interactive = scenario.steps || !scenario.events.empty() || host_.options.driver != nullptr;
  if (const auto& source = line != nullptr ? line->input : scenario.input) {
    auto bytes = read_input(scenario, *source, host_.layout);
    if (!bytes) return problem_at(command.place, bytes.error());
    io.input = std::move(*bytes);
  }
  if (const auto started = host_.start(command, std::move(io), log_); !started) {
    return problem_at(command.place, started.error());
  }
  if (streams_.empty()) {
    host_.run_sandbox->log("start", {});
    if (host_.options.evidence || host_.options.frames) run_loop_.start_sampling(sampler_);
  }

  Readiness readiness(run_loop_);
  const bool stopped = interact(readiness);
  if (const auto& ending = run_loop_.root_ending(); ending && ending->not_started) {
    return explain_failed_start(*ending->not_started, host_.layout.host_path(command.executable),
                                command.place);
  }
  observation_.exit = conclude(readiness, stopped);
  streams_.push_back(&run_loop_.io());
  ObservedCommand& observed = observation_.commands.emplace_back();
  observed.command = line != nullptr ? line->run : "";
  observed.exit = observation_.exit;
  if (host_.terminal) observe_output(observed, run_loop_.io(), stopped);
  return std::nullopt;
}

/// Returns once the root has ended or cannot go on, and says whether it is to be stopped.
bool Executor::interact(Readiness& readiness) {
  const Scenario& scenario = host_.scenario;
  if (!scenario.steps && host_.options.driver == nullptr) {
    play_events(run_loop_, host_.layout, log_, observation_);
    serve_until(run_loop_, [&] { return run_loop_.root_ending() || observation_.failure_state; });
    return false;
  }
  StepRunner step_runner(run_loop_, readiness, host_.layout, log_, observation_,
                         [this] { return host_.snapshot_files(); });
  for (size_t i = 0; scenario.steps && i < scenario.steps->size(); ++i) {
    observation_.failure_state = step_runner.perform((*scenario.steps)[i]);
    if (observation_.failure_state) return false;
  }
  if (host_.options.driver != nullptr) {
    LiveSession live(run_loop_, readiness, step_runner, log_, host_.layout, observation_,
                     [this] { return host_.normalizer(); });
    host_.options.driver->drive(live);
  }
  return step_runner.await_last_word();
}

Exit Executor::conclude(Readiness& readiness, bool stopped) {
  const auto ending = run_loop_.root_ending();
  Exit exit;
  if (ending) exit = {ending->code, ending->signal};
  if (ending && !run_loop_.interrupted()) readiness.settle();
  if (auto limit = host_.run_sandbox->limit_passed(exit.signal)) {
    run_loop_.interrupt({ExitReason::kResourceLimit, std::move(*limit)});
  }
  const auto& cause = run_loop_.interruption();
  const bool timed_out =
      cause && (cause->reason == ExitReason::kTimeout || cause->reason == ExitReason::kIdleTimeout);
  // A deadline that passes while descendants settle changes nothing about how the root ended.
  const bool late = ending && timed_out && !observation_.failure_state &&
                    observation_.commands.size() + 1 >= host_.scenario.shell.size();
  if (cause && !late) {
    exit.reason = cause->reason;
    exit.limit = cause->limit;
    if (!ending && timed_out) exit.signal = SIGKILL;
    const std::string why = describe_deadline(host_.scenario, *cause, run_loop_.timeout_ms());
    if (observation_.failure_state) {
      observation_.failure_state->summary =
          replace_all(observation_.failure_state->summary, kCutShort, why);
    } else if (host_.scenario.expect.reason != exit.reason) {
      observation_.failure_state =
          observe_failure_state(run_loop_, why, host_.scenario.target_place);
    }
    if (observation_.failure_state && exit.reason == ExitReason::kCancelled) {
      observation_.failure_state->status = Status::kInconclusive;
    }
  } else if (observation_.failure_state) {
    exit.reason = ExitReason::kStepFailed;
  } else if (stopped) {
    exit.reason = ExitReason::kStopped;
  }
  return exit;
}

void Executor::observe_output(ObservedCommand& command, ProgramIo& io, bool stopped) {
  io.close();
  ObservedOutput& output = command.output;
  output.cut = log_.truncated();
  if (io.terminal() == nullptr) {
    output.out = io.standard_output();
    output.err = io.standard_error();
    return;
  }
  const pty::Emulator& view = io.views().front();
  output.on_terminal = true;
  output.cut = output.cut || view.truncated();
  output.transcript = view.transcript();
  output.state = io.terminal()->line_state().changes();
  for (std::string& change : view.state()) output.state.push_back(std::move(change));
  if (auto last = stopped ? view.screen() : view.last_alternate_screen()) {
    last->screen.name = "final";
    output.screens.push_back(std::move(*last));
  }
}

void Executor::note_leftovers() {
  if (!run_loop_.root_ending() || host_.reaper->childless()) return;
  for (const auto& process :
       run_loop_.tree().scan(process::TreeScanner::Detail::kWhole).processes) {
    if (process.helper || process.ended()) continue;
    observation_.leftovers.push_back(process::command_line_of(process.pid));
    run_loop_.note_pid(process::inner_pid_of(process.pid).value_or(process.pid));
  }
}

void Executor::end_everything() {
  const bool started = !observation_.commands.empty();
  if (started) note_leftovers();
  host_.services->stop_supervising();
  if (host_.tracing) host_.tracing->stop_recording();
  // Dying processes can still write, so all that can be fixed before the kill is fixed before it.
  const bool alive = !host_.reaper->childless();
  const bool still =
      started && alive &&
      (observation_.exit.reason == ExitReason::kStopped || run_loop_.look().has_value());
  if (still) observation_.files_after = host_.snapshot_files();
  for (ProgramIo* io : streams_) io->close();
  if (alive)
    host_.run_sandbox->log("kill", {{"reason", std::string(name_of(observation_.exit.reason))}});
  tree_ended_ = run_loop_.end_tree();
  if (!started) return;
  if (!still) observation_.files_after = host_.snapshot_files();
  observation_.commands.back().files_after = observation_.files_after;
}

void Executor::show_output(Frame::Stream stream, std::string_view bytes) {
  if (host_.options.driver != nullptr) host_.options.driver->on_output(bytes);
  if (!followed_.empty()) host_.options.follow(followed_[static_cast<size_t>(stream)].push(bytes));
}

}  // namespace retake::capture
