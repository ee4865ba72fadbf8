#include "capture/steps/live_session.h"

#include "capture/failure_state.h"

namespace retake::capture {

bool LiveSession::serve_until(const std::function<bool()>& done) {
  while (!done()) {
    if (over()) return false;
    run_loop_.serve(std::nullopt);
  }
  return true;
}

std::optional<Problem> LiveSession::perform(const Step& step) {
  if (step.sensitive) add_sensitive(layout_.variables.expand(step.text));
  const auto failure_state = step_runner_.perform(step);
  if (!failure_state) return std::nullopt;
  return explain(*failure_state, normalizer_());
}

std::optional<Problem> LiveSession::settle(std::int64_t timeout_ms) {
  const auto outcome = readiness_.await(step_runner_.need_for_picture(), timeout_ms).outcome;
  if (outcome == WaitResult::Outcome::kTargetEnded) readiness_.settle();
  run_loop_.io().flush();
  if (outcome == WaitResult::Outcome::kReady || outcome == WaitResult::Outcome::kTargetEnded) {
    return std::nullopt;
  }
  return explain(observe_failure_state(run_loop_, "the target is still at work", {}),
                 normalizer_());
}

bool LiveSession::reads_password() const {
  const pty::Pty* terminal = run_loop_.io().terminal();
  return terminal != nullptr && terminal->line_state().canonical && !terminal->line_state().echo;
}

const pty::Emulator* LiveSession::emulator() const {
  return run_loop_.io().terminal() != nullptr ? &run_loop_.io().views().front() : nullptr;
}

std::map<std::string, std::int64_t> LiveSession::statistics() {
  const process::TreeScan tree = run_loop_.tree().scan(process::TreeScanner::Detail::kWhole);
  std::map<std::string, std::int64_t> figures{
      {"wall_ms", (monotonic_now() - started_) / kMillisecond},
      {"cpu_ms", tree.cpu / kMillisecond},
      {"output_bytes", log_.total_bytes()},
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

}  // namespace retake::capture
