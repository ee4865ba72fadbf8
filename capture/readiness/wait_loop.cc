#include "capture/readiness/wait_loop.h"

#include <algorithm>

#include "capture/network/network.h"
#include "capture/tracing/tracing.h"

namespace retake::capture {
namespace {

constexpr Nanos kShortestPause = 20 * kMicrosecond;
constexpr Nanos kLongestPause = 10 * kMillisecond;
constexpr Nanos kBusyScanInterval = 10 * kMillisecond;
/// CPU time that a tree may use without reading a virtual clock before time is moved regardless.
constexpr Nanos kLongestFrozenSpin = 5 * kSecond;

/// A loop that asks for input without ever waiting spends a good part of its time in the kernel.
bool spins_on_system_calls(const process::TreeScan& tree) {
  return std::any_of(tree.processes.begin(), tree.processes.end(), [](const auto& process) {
    return !process.helper && process.stat.system_ticks >= 5 &&
           process.stat.system_ticks * 10 >= process.stat.user_ticks;
  });
}

}  // namespace

WaitLoop::WaitLoop(RunLoop& run_loop, Program* program, std::optional<std::int64_t> timeout_ms)
    : run_loop_(run_loop), program_(program) {
  const Nanos now = monotonic_now();
  if (timeout_ms) deadline_ = now + *timeout_ms * kMillisecond;
  backoff_since_ = now;
  next_busy_scan_ = now + kBusyScanInterval;
}

void WaitLoop::pause() {
  const std::uint64_t before = run_loop_.activity();
  const Nanos started = monotonic_now();
  // A pause is a small share of the time that has passed without news, so it adds little to it.
  backoff_ = std::clamp((started - backoff_since_) / 8, kShortestPause, kLongestPause);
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
  quiet_ = run_loop_.look(program_);
  const Nanos now = monotonic_now();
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
  }
  times_.asleep += slept;
  times_.unmoved = unmoved ? times_.unmoved + slept : 0;
  const std::uint64_t activity = run_loop_.activity();
  times_.asleep_in_silence = activity == last_activity_ ? times_.asleep_in_silence + slept : 0;
  last_activity_ = activity;
  last_quiet_ = quiet;
  last_quiet_at_ = now;
  used_before_ += std::exchange(times_.spun, 0);
  cpu_when_busy_.reset();
  next_busy_scan_ = now + kBusyScanInterval;
}

void WaitLoop::measure_spin(Nanos now) {
  times_.unmoved = 0;
  if (now < next_busy_scan_) return;
  busy_scan_ = run_loop_.scan(process::TreeScanner::Detail::kWholeWithCalls, program_);
  const Nanos after = monotonic_now();
  next_busy_scan_ = after + std::max(kBusyScanInterval, 10 * (after - now));
  if (!cpu_when_busy_) cpu_when_busy_ = busy_scan_.cpu;
  times_.spun = std::max(times_.spun, busy_scan_.cpu - *cpu_when_busy_);

  if (!run_loop_.has_virtual_clock() || times_.spun < kLongestFrozenSpin) return;
  Tracing& tracing = *run_loop_.parts().tracing;
  const auto deadline = tracing.next_deadline();
  if (!deadline || *deadline - run_loop_.clock().now() > times_.spun) return;
  tracing.note_forced_jump();
  tracing.fire_next_deadline();
}

Scan WaitLoop::scan() const {
  Scan scan{quiet_};
  if (!quiet_ && times_.spun < kShortestSpin) return scan;
  scan.has_company = run_loop_.has_company();
  scan.reply_delayed = run_loop_.parts().network.delaying();
  scan.host_network = run_loop_.scenario().host_network;
  scan.run_timeout = run_loop_.timeout_ms() * kMillisecond;
  if (run_loop_.has_virtual_clock()) {
    scan.virtual_clock = {run_loop_.clock().now(), run_loop_.parts().tracing->next_deadline()};
  }
  if (program_ == nullptr) return scan;
  const ProgramIo& io = *program_->io;
  scan.takes_keys = io.takes_keys();
  scan.read_timeout = io.read_timeout();
  scan.in_synchronized_update = io.in_synchronized_update();
  if (quiet_) {
    scan.blocked_reader = quiet_->waiting.hidden && io.has_blocked_reader();
    scan.listens = scan.has_company && !quiet_->waiting.reader &&
                   process::any_listens(quiet_->waiting.sockets);
  } else {
    scan.busy = {summarize_waiting(busy_scan_, io.input_file()).reader, io.has_unread_input(),
                 spins_on_system_calls(busy_scan_)};
  }
  return scan;
}

bool WaitLoop::jump(Nanos limit) {
  if (!quiet_ || !run_loop_.has_virtual_clock()) return false;
  Tracing& tracing = *run_loop_.parts().tracing;
  const auto deadline = tracing.next_deadline();
  if (!deadline || *deadline > limit) return false;
  tracing.fire_next_deadline();
  quiet_.reset();
  backoff_since_ = monotonic_now();
  return true;
}

}  // namespace retake::capture
