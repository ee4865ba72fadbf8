#include "capture/readiness/wait_loop.h"

#include <algorithm>

#include "capture/network/network.h"
#include "capture/tracing/tracing.h"
#include "process/trace/control/paced_time.h"
#include "process/trace/control/patience.h"

namespace retake::capture {
namespace {

constexpr Nanos kShortestPause = 20 * kMicrosecond;
constexpr Nanos kLongestPause = 10 * kMillisecond;
constexpr Nanos kBusyScanInterval = 10 * kMillisecond;

/// A loop that asks for input without ever waiting spends a good part of its time in the kernel.
bool spins_on_system_calls(const process::TreeScan& tree) {
  return std::any_of(tree.processes.begin(), tree.processes.end(), [](const auto& process) {
    return !process.helper && process.stat.system_ticks >= 5 &&
           process.stat.system_ticks * 10 >= process.stat.user_ticks;
  });
}

IdleScan aged(IdleScan scan, Nanos time) {
  process::WaitSummary& waiting = scan.waiting;
  for (std::optional<Nanos>* left :
       {&waiting.timeout, &waiting.reader_timeout, &waiting.helper_timeout, &scan.others_timeout}) {
    if (*left) *left = std::max<Nanos>(0, **left - time);
  }
  return scan;
}

std::int64_t count_faults(const process::TreeScan& tree) {
  std::int64_t faults = 0;
  for (const process::ProcessScan& process : tree.processes) {
    if (process.helper) continue;
    for (const process::ThreadScan& thread : process.threads) faults += thread.minor_faults;
  }
  return faults;
}

}  // namespace

WaitLoop::WaitLoop(RunLoop& run_loop, Program* program, std::optional<std::int64_t> timeout_ms)
    : run_loop_(run_loop), program_(program) {
  const Nanos now = monotonic_now();
  if (timeout_ms) deadline_ = now + *timeout_ms * kMillisecond;
  started_ = jumped_at_ = backoff_since_ = now;
  next_busy_scan_ = now + kBusyScanInterval;
  virtual_start_ = silent_since_ = run_loop.clock().now();
}

void WaitLoop::pause() {
  const std::uint64_t before = run_loop_.activity();
  const Nanos started = monotonic_now();
  // A pause is a small share of the time that has passed without news, so it adds little to it.
  backoff_ = std::clamp((started - backoff_since_) / 8, kShortestPause, kLongestPause);
  if (const auto wake_at = std::exchange(wake_at_, std::nullopt))
    backoff_ = std::clamp<Nanos>(*wake_at - started, 1, backoff_);
  run_loop_.serve(backoff_);
  if (run_loop_.activity() != before) backoff_since_ = monotonic_now();
}

bool WaitLoop::next() {
  if (!std::exchange(look_at_once_, false)) pause();
  if (run_loop_.interrupted()) return false;
  if (deadline_ && monotonic_now() >= *deadline_ && (times_.naps > 0 || backoff_ > 0)) {
    timed_out_ = true;
    return false;
  }
  quiet_ = still_quiet_ ? std::exchange(still_quiet_, std::nullopt) : run_loop_.look(program_);
  const Nanos now = monotonic_now();
  times_.real = now - started_;
  if (quiet_) {
    measure_sleep(*quiet_, now);
  } else {
    measure_spin(now);
  }
  return true;
}

void WaitLoop::measure_sleep(const IdleScan& quiet, Nanos now) {
  const bool unmoved = last_quiet_ && last_quiet_->fingerprint == quiet.fingerprint;
  Nanos slept = last_quiet_ ? now - last_quiet_at_ : 0;
  if (!unmoved) {
    // The tree ran in between, so only the time-out that it had set is known to have been sleep.
    const Nanos known = times_.nap_length.value_or(0);
    slept = std::min(slept, std::clamp(known - times_.unmoved, kMillisecond, 100 * kMillisecond));
    times_.nap_length = quiet.waiting.timeout;
    ++times_.naps;
    paced_until_.reset();
  }
  times_.asleep += slept;
  times_.unmoved = unmoved ? times_.unmoved + slept : 0;
  const std::uint64_t activity = run_loop_.traffic();
  times_.asleep_in_silence = activity == last_activity_ ? times_.asleep_in_silence + slept : 0;
  if (run_loop_.has_virtual_clock()) {
    const Nanos virtual_now = run_loop_.clock().now();
    if (activity != last_activity_) silent_since_ = virtual_now;
    times_.asleep = virtual_now - virtual_start_;
    times_.asleep_in_silence = virtual_now - silent_since_;
  }
  last_activity_ = activity;
  last_quiet_ = quiet;
  last_quiet_at_ = now;
  forget_work();
}

void WaitLoop::forget_work() {
  used_before_ += std::exchange(times_.spun, 0);
  cpu_when_busy_.reset();
  next_busy_scan_ = monotonic_now() + kBusyScanInterval;
}

void WaitLoop::measure_spin(Nanos now) {
  times_.unmoved = 0;
  // A slow start that ends in raw mode is not yet a loop that polls for keys.
  if (!took_keys_ && program_ != nullptr && program_->io->takes_keys()) {
    took_keys_ = true;
    forget_work();
  }
  if (now < next_busy_scan_) return;
  busy_scan_ = run_loop_.scan(process::TreeScanner::Detail::kWholeWithCalls, program_);
  const Nanos after = monotonic_now();
  next_busy_scan_ = after + std::max(kBusyScanInterval, 10 * (after - now));
  if (!cpu_when_busy_) cpu_when_busy_ = busy_scan_.cpu;
  const Nanos used = std::max<Nanos>(0, busy_scan_.cpu - *cpu_when_busy_ - times_.spun);
  times_.spun += used;
  const std::int64_t faults = count_faults(busy_scan_);
  since_new_memory_ = std::exchange(faults_, faults) == faults ? since_new_memory_ + used : 0;
  follow_work(used, now - std::exchange(last_busy_scan_at_, now));
}

/// A run that stays busy cannot have its replies and its timers kept from it for ever.
void WaitLoop::follow_work(Nanos cpu, Nanos real) {
  if (run_loop_.scenario().schedule) return;  // The scheduler sees to both.
  run_loop_.work_since_quiet += cpu;
  // One that is only slow, as new memory suggests, must still get them when it is ready for them.
  const Nanos longest_hold = since_new_memory_ < kSecond ? 12 * kSecond : 3 * kSecond;
  if (run_loop_.work_since_quiet >= longest_hold ||
      (run_loop_.work_since_quiet >= kShortestSpin && program_ != nullptr &&
       (program_->habits.polls ||
        summarize_waiting(busy_scan_, program_->io->input_file()).reader))) {
    run_loop_.answer_queries();
  }
  if (process::trace::PacedTime* paced = run_loop_.paced_time()) {
    if (run_loop_.work_since_quiet < longest_frozen_work_) return;
    process::trace::VirtualClock& clock = paced->clock();
    const Nanos end = clock.now() + std::min(cpu, real) / kMillisecond * kMillisecond;
    while (clock.next_deadline().value_or(INT64_MAX) <= end) clock.fire_next();
    clock.tick(end - clock.now());
    return;
  }
  const process::trace::Patience patience{run_loop_.timeout_ms() * kMillisecond,
                                          run_loop_.longest_run()};
  const Nanos busy_for = monotonic_now() - std::max(started_, last_quiet_at_);
  if (!run_loop_.has_virtual_clock() || !patience.has_run_out(times_.spun, busy_for)) return;
  Tracing& tracing = *run_loop_.parts().tracing;
  const auto deadline = tracing.next_deadline();
  if (!deadline || *deadline - run_loop_.clock().now() > times_.spun) return;
  tracing.note_forced_jump();
  tracing.fire_next_deadline();
}

Scan WaitLoop::scan() const {
  Scan scan{quiet_};
  if (run_loop_.has_virtual_clock()) {
    scan.virtual_clock = {run_loop_.clock().now(), run_loop_.parts().tracing->next_deadline(),
                          run_loop_.paced_time() != nullptr, run_loop_.timing.brief};
  }
  const bool never_rests =
      program_ != nullptr && (program_->habits.restless || program_->habits.polls);
  if (!quiet_ && times_.spun < (never_rests ? 1 : kShortestSpin)) return scan;
  scan.has_company = run_loop_.has_company();
  scan.reply_delayed = run_loop_.parts().network.delaying();
  scan.host_network = run_loop_.scenario().host_network;
  scan.run_timeout = run_loop_.timeout_ms() * kMillisecond;
  scan.longest_run = run_loop_.longest_run();
  if (program_ == nullptr) return scan;
  ProgramIo& io = *program_->io;
  scan.takes_keys = quiet_ ? io.takes_keys() : took_keys_ && io.takes_keys();
  scan.read_timeout = io.read_timeout();
  scan.in_synchronized_update = io.in_synchronized_update();
  if (quiet_) {
    if (scan.virtual_clock) scan.screen_text = io.hash_of_text();
    scan.blocked_reader = quiet_->waiting.hidden && io.has_blocked_reader();
    scan.listens = scan.has_company && !quiet_->waiting.reader &&
                   process::any_listens(quiet_->waiting.sockets);
  } else {
    scan.busy = {summarize_waiting(busy_scan_, io.input_file()).reader, io.has_unread_input(),
                 spins_on_system_calls(busy_scan_), since_new_memory_};
  }
  return scan;
}

bool WaitLoop::has_deadline_by(Nanos limit) const {
  if (!quiet_ || !run_loop_.has_virtual_clock()) return false;
  const auto deadline = run_loop_.parts().tracing->next_deadline();
  return deadline && *deadline <= limit;
}

void WaitLoop::note_jump() {
  quiet_.reset();
  paced_until_.reset();
  jumped_at_ = backoff_since_ = monotonic_now();
}

void WaitLoop::skip(Nanos limit) {
  process::trace::PacedTime* paced = run_loop_.paced_time();
  const bool fires = has_deadline_by(limit);
  if (!quiet_ || (!fires && limit <= run_loop_.clock().now())) return;
  if (paced == nullptr || quiet_->awaits_outside) {
    const Alarm stop = fires ? Alarm() : run_loop_.clock().at(limit, [] {});
    pass_time(limit);
    return;
  }
  const Nanos before = run_loop_.clock().now();
  paced->clock().skip(limit);
  look_at_once_ = !fires;
  if (!fires) still_quiet_ = aged(*quiet_, run_loop_.clock().now() - before);
  note_jump();
}

bool WaitLoop::pass_time(Nanos limit) {
  process::trace::PacedTime* paced = run_loop_.paced_time();
  if (paced == nullptr || !quiet_) {
    if (!has_deadline_by(limit)) return false;
    run_loop_.parts().tracing->fire_next_deadline();
    note_jump();
    return true;
  }
  process::trace::VirtualClock& clock = paced->clock();
  const Nanos now = monotonic_now();
  // The look itself took a moment, which must not slow a loop of short sleeps.
  if (!paced_until_) paced_until_ = std::max(jumped_at_, now - kMillisecond);
  const Nanos slept = now - *paced_until_;
  const Nanos left = std::min(limit, clock.next_deadline().value_or(limit)) - clock.now();
  if (left <= slept) {
    clock.tick(left);
    note_jump();
    return true;
  }
  const Nanos step = slept / kMillisecond * kMillisecond;
  clock.tick(step);
  *paced_until_ += step;
  wake_at_ = now + std::min(left - slept, kLongestPause);
  return false;
}

}  // namespace retake::capture
