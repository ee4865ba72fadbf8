#include "capture/steps/readiness.h"

#include <algorithm>

#include "capture/network/network.h"

namespace retake::capture {
namespace {

using Outcome = WaitResult::Outcome;

/// A timer shorter than this is taken for part of the answer to the last input.
constexpr Nanos kShortTimer = 60 * kMillisecond;
/// Under a virtual clock, the timers that fire before a target that reads is called ready.
constexpr Nanos kVirtualAnswer = 200 * kMillisecond;
/// How long a tree that never stops ticking is watched: once it is known to, where it draws
/// nothing, and where it draws, which may be an animation with an end.
constexpr Nanos kKnownRestless = 70 * kMillisecond;
constexpr Nanos kSilentRestless = 250 * kMillisecond;
constexpr Nanos kDrawingRestless = 1500 * kMillisecond;
/// How long a person would wait for a prompt before pressing a key regardless.
constexpr Nanos kPatience = 2 * kSecond;
/// How long a process that handles SIGALRM is given to show that it set an alarm.
constexpr Nanos kAlarmGrace = 3 * kSecond;

WaitResult guess(std::string why) { return {Outcome::kReady, std::move(why)}; }

bool needs_no_reader(ReadyCondition need) {
  return need == ReadyCondition::kQuiet || need == ReadyCondition::kInstant;
}

bool is_short(std::optional<Nanos> timeout) { return timeout && *timeout < kShortTimer; }

bool reads_all_the_way(const IdleScan& quiet) {
  const process::WaitSummary& waiting = quiet.waiting;
  return waiting.reader && (!waiting.nested_terminal || waiting.nested_reader);
}

/// A loop that asks for input without ever waiting spends a good part of its time in the kernel.
bool spins_on_system_calls(const process::TreeScan& tree) {
  return std::any_of(tree.processes.begin(), tree.processes.end(), [](const auto& process) {
    return !process.helper && process.stat.system_ticks >= 5 &&
           process.stat.system_ticks * 10 >= process.stat.user_ticks;
  });
}

bool has_target_process(const process::TreeScan& tree) {
  return std::any_of(tree.processes.begin(), tree.processes.end(),
                     [](const auto& process) { return !process.helper; });
}

}  // namespace

void Readiness::expect_timer(Nanos horizon) { answer_horizon_ = horizon; }

WaitResult Readiness::await(ReadyCondition need, std::optional<std::int64_t> timeout_ms) {
  WaitLoop wait(run_loop_, timeout_ms);
  while (wait.next()) {
    if (auto awaited = judge(need, wait)) return *awaited;
  }
  virtual_since_.reset();
  return {wait.timed_out() ? Outcome::kTimedOut : Outcome::kInterrupted};
}

std::optional<WaitResult> Readiness::judge(ReadyCondition need, WaitLoop& wait) {
  std::optional<WaitResult> awaited;
  if (run_loop_.root_ending()) {
    awaited = WaitResult{Outcome::kTargetEnded};
  } else if (wait.quiet() == nullptr) {
    awaited = judge_busy(need, wait);
  } else {
    awaited = run_loop_.has_virtual_clock() ? judge_virtual(need, wait) : judge_quiet(need, wait);
  }
  if (!awaited) return awaited;
  virtual_since_.reset();
  answer_horizon_ = 0;
  if (wait.quiet() != nullptr) habitual_timeout_ = reader_timeout(*wait.quiet());
  return awaited;
}

std::optional<Nanos> Readiness::reader_timeout(const IdleScan& quiet) const {
  if (!quiet.waiting.reader) return quiet.waiting.timeout;
  return quiet.waiting.reader_timeout ? quiet.waiting.reader_timeout
                                      : run_loop_.io().read_timeout();
}

bool Readiness::awaits_answering_timer(const WaitLoop& wait) const {
  if (answer_horizon_ == 0) return false;
  const auto timeout = reader_timeout(*wait.quiet());
  // A program that always waits with this time-out is back in its usual loop after one round.
  if (!timeout || (timeout == habitual_timeout_ && wait.naps() > 1)) return false;
  return *timeout + wait.asleep() - wait.unmoved() <= answer_horizon_ &&
         wait.asleep() <= answer_horizon_ + kShortTimer;
}

std::optional<WaitResult> Readiness::judge_quiet(ReadyCondition need, const WaitLoop& wait) {
  const IdleScan& quiet = *wait.quiet();
  const process::WaitSummary& waiting = quiet.waiting;
  if (run_loop_.parts().network.delaying()) {
    // A step that needs no reader may be there to interrupt a slow reply.
    const bool may_interrupt = needs_no_reader(need) || need == ReadyCondition::kInterrupt;
    if (!may_interrupt || wait.asleep() < kPatience) return std::nullopt;
    return guess("a delayed reply was still pending");
  }
  if (run_loop_.io().in_synchronized_update()) {
    if (!wait.stands_still(0) && (!waiting.reader || wait.asleep_in_silence() < kPatience)) {
      return std::nullopt;
    }
    if (waiting.reader || needs_no_reader(need) || need == ReadyCondition::kScreen) {
      return guess("the target left a synchronized update open");
    }
  }
  if (awaits_answering_timer(wait)) return std::nullopt;
  if (!needs_no_reader(need) && !reads_all_the_way(quiet)) return judge_without_reader(need, wait);

  polls_ = polls_ && needs_no_reader(need);
  const bool unread = quiet.unread_input && !needs_no_reader(need);
  if (!unread && !is_short(waiting.timeout) && !is_short(waiting.helper_timeout)) {
    if (waiting.hidden && wait.asleep_in_silence() < kShortTimer) return std::nullopt;
    restless_ = false;
    return waiting.hidden ? guess("part of the tree hides what it waits for") : WaitResult();
  }
  if (restless_ ? wait.asleep() < kKnownRestless
                : wait.asleep_in_silence() < kSilentRestless && wait.asleep() < kDrawingRestless) {
    return std::nullopt;
  }
  restless_ = true;
  return guess(unread ? "the target leaves input unread" : "the target's short timers never stop");
}

bool Readiness::has_polled_long_enough(ReadyCondition need, const WaitLoop& wait) const {
  if (wait.naps() < 3 || wait.quiet()->unread_input) return false;
  if (polls_) return wait.asleep() >= kKnownRestless;
  if (run_loop_.io().takes_keys()) {
    return wait.asleep_in_silence() >=
               (need == ReadyCondition::kBeforeStop ? kPatience : kSilentRestless) ||
           (need != ReadyCondition::kBeforeStop && wait.asleep() >= kDrawingRestless);
  }
  // With whole lines a polling loop looks like any slow job. Input that comes too early only waits.
  return need == ReadyCondition::kReader &&
         (wait.asleep_in_silence() >= kPatience || wait.asleep() >= 3 * kPatience);
}

std::optional<WaitResult> Readiness::judge_without_reader(ReadyCondition need,
                                                          const WaitLoop& wait) {
  const IdleScan& quiet = *wait.quiet();
  const process::WaitSummary& waiting = quiet.waiting;
  if (waiting.reader) {
    if (wait.asleep() < kPatience) return std::nullopt;
    return guess("nothing reads the terminal that the target runs inside its own");
  }
  if (waiting.hidden && !quiet.unread_input) {
    const ProgramIo& io = run_loop_.io();
    const Nanos enough = io.takes_keys() ? kShortTimer : kPatience;
    if (!io.has_blocked_reader() && wait.asleep_in_silence() < enough &&
        wait.asleep() < 2 * kPatience) {
      return std::nullopt;
    }
    return guess("the target's /proc entries cannot be read");
  }
  if (need == ReadyCondition::kInterrupt) {
    if (!waiting.timeout || *waiting.timeout > kPatience) return WaitResult();
    if (wait.asleep() >= kPatience) return guess("the target never waited for input");
  }
  if (waiting.timeout && has_polled_long_enough(need, wait)) {
    polls_ = true;
    return guess("the target polls for input and never waits for it");
  }
  if (need == ReadyCondition::kScreen &&
      wait.stands_still(waiting.may_have_alarm ? kAlarmGrace : 0)) {
    return WaitResult();
  }
  if (need == ReadyCondition::kReader && wait.stands_still(kAlarmGrace))
    return WaitResult{Outcome::kNeverReady};
  return std::nullopt;
}

std::optional<WaitResult> Readiness::judge_virtual(ReadyCondition need, WaitLoop& wait) {
  const IdleScan& quiet = *wait.quiet();
  ProgramIo& io = run_loop_.io();
  const bool reads = reads_all_the_way(quiet) || (quiet.waiting.hidden && io.has_blocked_reader());
  const bool satisfied = needs_no_reader(need) || reads;
  const Nanos now = run_loop_.clock().now();
  if (!virtual_since_ || satisfied != virtual_satisfied_) virtual_since_ = now;
  virtual_satisfied_ = satisfied;

  if (satisfied) {
    const bool unfinished = io.in_synchronized_update() ||
                            (!needs_no_reader(need) && run_loop_.parts().network.delaying());
    const Nanos usual = need == ReadyCondition::kQuiet ? kShortTimer : kVirtualAnswer;
    const Nanos window = need == ReadyCondition::kInstant ? 0 : std::max(usual, answer_horizon_);
    if (wait.jump(unfinished ? INT64_MAX : *virtual_since_ + window)) return std::nullopt;
    return WaitResult();
  }
  if (need == ReadyCondition::kInterrupt) {
    if (wait.jump(*virtual_since_ + kPatience)) return std::nullopt;
    return WaitResult();
  }
  const bool polls = io.takes_keys() && wait.naps() > 3 && !quiet.unread_input;
  if (polls && now - *virtual_since_ >= (polls_ ? kVirtualAnswer : kPatience)) {
    polls_ = true;
    return guess("the target polls for input and never waits for it");
  }
  if (wait.jump()) return std::nullopt;
  return judge_without_reader(need, wait);
}

std::optional<WaitResult> Readiness::judge_busy(ReadyCondition need, const WaitLoop& wait) {
  const Nanos enough = restless_ || polls_ ? kSilentRestless : kPatience;
  if (wait.spun() < enough || run_loop_.io().in_synchronized_update()) return std::nullopt;
  if (needs_no_reader(need) || need == ReadyCondition::kInterrupt)
    return guess("the target never rests");
  if (run_loop_.io().has_unread_input()) return std::nullopt;
  if (summarize_waiting(wait.busy_scan(), run_loop_.io().input_file()).reader) {
    restless_ = true;
    return guess("the target waits for input while part of it never rests");
  }
  if (!run_loop_.io().takes_keys() || !spins_on_system_calls(wait.busy_scan())) return std::nullopt;
  polls_ = true;
  return guess("the target polls for input and never waits for it");
}

void Readiness::settle() {
  const Nanos budget = run_loop_.scenario().settle_ms * kMillisecond;
  const Nanos virtual_end = run_loop_.clock().now() + budget;
  process::Reaper& reaper = run_loop_.parts().reaper;
  reaper.poll();
  for (WaitLoop wait(run_loop_); !reaper.childless() && wait.next();) {
    const IdleScan* quiet = wait.quiet();
    if (quiet == nullptr) {
      // Even with no budget, a child that was just forked gets as far as its program.
      const bool spent = wait.used() + wait.asleep() > std::max(budget, 50 * kMillisecond);
      if (spent || (wait.spun() > 0 && !has_target_process(wait.busy_scan()))) return;
    } else if (run_loop_.has_virtual_clock()) {
      if (!has_target_process(run_loop_.tree().scan(process::TreeScanner::Detail::kWhole))) return;
      if (!wait.jump(virtual_end)) return;
    } else {
      const Nanos left = budget - wait.used() - (wait.asleep() - wait.unmoved());
      const auto& waiting = quiet->waiting;
      const bool unseen_timer =
          waiting.hidden || (waiting.on_socket && run_loop_.parts().network.delaying());
      const bool due = wait.nap_length() && *wait.nap_length() <= left;
      if (!due && (!unseen_timer || wait.asleep() >= budget)) return;
    }
  }
}

}  // namespace retake::capture
