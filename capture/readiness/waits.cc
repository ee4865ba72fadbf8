#include "capture/readiness/waits.h"

#include <algorithm>

#include "capture/network/network.h"

namespace retake::capture {
namespace {

using Outcome = WaitResult::Outcome;

bool has_own_process(const process::TreeScan& tree) {
  return std::any_of(tree.processes.begin(), tree.processes.end(),
                     [](const auto& process) { return !process.helper; });
}

WaitResult await_decision(RunLoop& run_loop, Program* program, Habits& habits, ReadyCondition need,
                          std::optional<std::int64_t> timeout_ms,
                          const std::function<bool()>& ended) {
  const char* guessed = "";
  WaitLoop wait(run_loop, program, timeout_ms);
  while (wait.next()) {
    if (ended()) return {Outcome::kEnded};
    const Scan scan = wait.scan();
    const Decision decision = decide(scan, wait.times(), habits, need);
    if (decision.kind == Decision::Kind::kReady && scan.busy.reader && !run_loop.timing.brief &&
        run_loop.set_aside_background_jobs(*program)) {
      guessed = "a background job is not waited for, and its files are left out until it ends";
      wait.forget_work();
      continue;
    }
    habits = decision.habits;
    switch (decision.kind) {
      case Decision::Kind::kWait:
        if (run_loop.paced_time() != nullptr) wait.pass_time();
        break;
      case Decision::Kind::kJump: wait.skip(decision.limit); break;
      case Decision::Kind::kReady:
        return {Outcome::kReady, *guessed != '\0' ? guessed : decision.guessed};
      case Decision::Kind::kNeverReady: return {Outcome::kNeverReady};
    }
  }
  return {wait.timed_out() ? Outcome::kTimedOut : Outcome::kInterrupted};
}

/// Load may have kept the tree from its work while the clock ran. An event waits for the timers
/// that an unloaded machine would have fired in the `gap` since the event before.
bool is_catching_up(RunLoop& run_loop, const WaitTimes& times, Nanos gap) {
  if (run_loop.has_virtual_clock() || times.asleep >= gap) return false;
  if (run_loop.parts().network.delaying()) return true;
  return times.nap_length && times.asleep - times.unmoved + *times.nap_length <= gap;
}

}  // namespace

WaitResult await_ready(RunLoop& run_loop, Program& program, ReadyCondition need,
                       std::optional<std::int64_t> timeout_ms) {
  return await_decision(run_loop, &program, program.habits, need, timeout_ms,
                        [&] { return program.ending.has_value(); });
}

WaitResult await_quiet_run(RunLoop& run_loop, ReadyCondition need,
                           std::optional<std::int64_t> timeout_ms) {
  return await_decision(run_loop, run_loop.last_program(), run_loop.habits, need, timeout_ms,
                        [] { return false; });
}

void settle(RunLoop& run_loop, Program& program) {
  const Nanos budget = run_loop.scenario().settle_ms * kMillisecond;
  const Nanos virtual_end = run_loop.clock().now() + budget;
  process::Reaper& reaper = run_loop.parts().reaper;
  reaper.poll();
  for (WaitLoop wait(run_loop, &program); !reaper.childless() && wait.next();) {
    const IdleScan* quiet = wait.quiet();
    const WaitTimes& times = wait.times();
    if (quiet == nullptr) {
      // Even with no budget, a child that was just forked gets as far as its program.
      const bool spent = wait.used() + times.asleep > std::max(budget, 50 * kMillisecond);
      if (spent || (times.spun > 0 && !has_own_process(wait.busy_scan()))) return;
    } else if (run_loop.has_virtual_clock()) {
      if (!has_own_process(run_loop.scan(process::TreeScanner::Detail::kWhole, &program))) return;
      if (!wait.has_deadline_by(virtual_end)) return;
      wait.skip(virtual_end);
    } else {
      const Nanos left = budget - wait.used() - (times.asleep - times.unmoved);
      const auto& waiting = quiet->waiting;
      const bool unseen_timer =
          waiting.hidden || (waiting.on_socket && run_loop.parts().network.delaying());
      const bool due = times.nap_length && *times.nap_length <= left;
      if (!due && (!unseen_timer || times.asleep >= budget)) return;
    }
  }
}

bool serve_until(RunLoop& run_loop, const std::function<bool()>& done, bool need_quiet) {
  if (!run_loop.has_virtual_clock() && !need_quiet && !run_loop.timing.holds_answers) {
    while (!done() && !run_loop.interrupted()) run_loop.serve(std::nullopt);
    return done();
  }
  for (WaitLoop wait(run_loop, run_loop.last_program()); wait.next();) {
    if (!done()) {
      wait.pass_time();
    } else if (!need_quiet || wait.quiet() != nullptr) {
      return true;
    }
  }
  return false;
}

bool await_moment(RunLoop& run_loop, Program& program, const Moment& moment) {
  const Alarm alarm = run_loop.clock().at(moment.due, [] {});
  for (WaitLoop wait(run_loop, &program); wait.next() && !program.ending;) {
    if (run_loop.clock().now() < moment.due) {
      wait.pass_time();
    } else if (wait.quiet() == nullptr) {
      if (wait.busy_scan().cpu >= moment.cpu_limit && !wait.busy_scan().processes.empty())
        return true;
    } else if (!wait.pass_time(moment.due) && !is_catching_up(run_loop, wait.times(), moment.gap)) {
      return true;
    }
  }
  return false;
}

}  // namespace retake::capture
