#include "capture/steps/live_session.h"

#include <algorithm>

#include "capture/failure_state.h"

namespace retake::capture {

bool LiveSession::serve_until(const std::function<bool()>& done) {
  run_.run_loop.let_go();
  while (!done()) {
    if (over()) return false;
    driver_.on_turn();
    run_.run_loop.serve(std::nullopt);
  }
  return true;
}

bool LiveSession::over() const {
  if (!program_.empty()) return run_.run_loop.interrupted() || run_.shown->ending;
  const Program* target = run_.run_loop.program_named(kMainProgram);
  const auto& programs = run_.run_loop.programs();
  const auto runs = [](const Program& program) { return !program.name.empty() && !program.ending; };
  return run_.run_loop.interrupted() ||
         (target != nullptr && std::none_of(programs.begin(), programs.end(), runs));
}

std::optional<Problem> LiveSession::perform(const Step& step) {
  const RunHost& host = run_.host;
  std::vector<Problem> problems;
  Plan::PlannedStep planned = plan_step(host.scenario, host.options, host.plan, step, problems);
  if (!program_.empty()) planned.step.program = program_ == kShellName ? "" : program_;
  if (!problems.empty())
    return explain({problems[0].status, problems[0].summary}, host.normalizer());
  const auto failure = step_runner_.take(planned);
  if (!failure) return std::nullopt;
  return explain(*failure, host.normalizer());
}

std::optional<Problem> LiveSession::settle(std::int64_t timeout_ms) {
  Program* program = run_.shown;
  if (program == nullptr || program->awaits_line) return std::nullopt;
  const auto outcome =
      await_ready(run_.run_loop, *program, run_.need_for_screen(), timeout_ms).outcome;
  if (outcome == WaitResult::Outcome::kEnded) capture::settle(run_.run_loop, *program);
  program->io->flush();
  if (outcome == WaitResult::Outcome::kReady || outcome == WaitResult::Outcome::kEnded)
    return std::nullopt;
  FailureState failure{.summary = program->label() + " is still at work"};
  add_screen_and_processes(run_.run_loop, *program, failure);
  return explain(failure, run_.host.normalizer());
}

bool LiveSession::reads_password() const {
  const pty::Pty* terminal = run_.shown != nullptr ? run_.shown->io->terminal() : nullptr;
  return terminal != nullptr && terminal->line_state().canonical && !terminal->line_state().echo;
}

const pty::Emulator* LiveSession::emulator() const {
  const bool has_terminal = run_.shown != nullptr && run_.shown->io->terminal() != nullptr;
  return has_terminal ? &run_.shown->io->views().front() : nullptr;
}

Screen LiveSession::screen() {
  if (run_.shown == nullptr) return pty::Emulator(run_.host.scenario.terminal).visible_screen();
  return run_.host.normalizer().screen(run_.shown->io->screen());
}

std::map<std::string, std::int64_t> LiveSession::statistics() {
  const process::TreeScan tree = run_.run_loop.scan(process::TreeScanner::Detail::kWhole);
  std::map<std::string, std::int64_t> figures{
      {"wall_ms", (monotonic_now() - started_) / kMillisecond},
      {"cpu_ms", tree.cpu / kMillisecond},
      {"output_bytes", run_.log.total_bytes()},
      {"memory_kb", 0},
      {"processes", 0},
      {"threads", 0}};
  for (const process::ProcessScan& process : tree.processes) {
    if (process.helper || process.ended()) continue;
    figures["memory_kb"] += resident_kb(process);
    figures["processes"] += 1;
    figures["threads"] += process.stat.threads;
  }
  return figures;
}

void hand_over_failed_run(RunState& run, StepRunner& step_runner, const Step& failed) {
  LiveDriver* const driver = run.host.options.after_failure;
  if (driver == nullptr || failed.key.empty()) return;
  Program* const program =
      failed.is<verb::Run>() ? nullptr : run.run_loop.program_named(failed.program);
  const bool takes_keys =
      program != nullptr && program->is_running() && program->io->terminal() != nullptr;
  const Program* const shell = run.shell.program();
  const bool takes_lines = failed.program.empty() || failed.is<verb::Run>();
  LiveSession live(run, step_runner, *driver, takes_keys ? program->name : kShellName);
  if (!(takes_keys || (takes_lines && shell != nullptr && shell->awaits_line)) ||
      !run.run_loop.lift_deadlines()) {
    run.observation.notes.emplace_back("not paused, as no program was left to take input");
    return;
  }
  run.shown = takes_keys ? program : run.shell.program();
  run.log.on_output = [driver](const std::string& name, Frame::Stream, std::string_view bytes) {
    if (name == kShellName) driver->on_output(bytes);
  };
  const auto& all = run.run_loop.programs();
  const auto named =
      std::count_if(all.begin(), all.end(), [](const Program& one) { return !one.name.empty(); });
  driver->on_failure(explain(*run.observation.failure_state, run.host.normalizer()),
                     takes_keys && named > 1 ? program->name : "");
  driver->drive(live);
  run.log.on_output = nullptr;
}

}  // namespace retake::capture
