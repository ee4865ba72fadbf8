#include "capture/steps/wait_loop.h"

#include <algorithm>

#include "capture/network/network.h"
#include "capture/tracing/tracing.h"

namespace retake::capture {
namespace {

constexpr Nanos kShortestPause = 20 * kMicrosecond;
constexpr Nanos kLongestPause = 10 * kMillisecond;
constexpr Nanos kBusyScanInterval = 10 * kMillisecond;
/// Longer than TCP delays an acknowledgement or a first retransmission.
constexpr Nanos kSocketGrace = 300 * kMillisecond;
/// CPU time that a tree may use without reading a virtual clock before time is moved regardless.
constexpr Nanos kLongestFrozenSpin = 5 * kSecond;

}  // namespace

WaitLoop::WaitLoop(RunLoop& run_loop, std::optional<std::int64_t> timeout_ms)
    : run_loop_(run_loop) {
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
  if (deadline_ && monotonic_now() >= *deadline_ && (naps_ > 0 || backoff_ > 0)) {
    timed_out_ = true;
    return false;
  }
  quiet_ = run_loop_.look();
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
    const Nanos known = nap_length_.value_or(0);
    slept = std::min(slept, std::clamp(known - unmoved_, kMillisecond, 100 * kMillisecond));
    nap_length_ = quiet.waiting.timeout;
    ++naps_;
  }
  asleep_ += slept;
  unmoved_ = unmoved ? unmoved_ + slept : 0;
  const std::uint64_t activity = run_loop_.activity();
  asleep_in_silence_ = activity == last_activity_ ? asleep_in_silence_ + slept : 0;
  last_activity_ = activity;
  last_quiet_ = quiet;
  last_quiet_at_ = now;
  used_before_ += std::exchange(spun_, 0);
  cpu_when_busy_.reset();
  next_busy_scan_ = now + kBusyScanInterval;
}

void WaitLoop::measure_spin(Nanos now) {
  unmoved_ = 0;
  if (now < next_busy_scan_) return;
  busy_scan_ = run_loop_.tree().scan(process::TreeScanner::Detail::kWholeWithCalls);
  const Nanos after = monotonic_now();
  next_busy_scan_ = after + std::max(kBusyScanInterval, 10 * (after - now));
  if (!cpu_when_busy_) cpu_when_busy_ = busy_scan_.cpu;
  spun_ = std::max(spun_, busy_scan_.cpu - *cpu_when_busy_);

  if (!run_loop_.has_virtual_clock() || spun_ < kLongestFrozenSpin) return;
  Tracing& tracing = *run_loop_.parts().tracing;
  const auto deadline = tracing.next_deadline();
  if (!deadline || *deadline - run_loop_.clock().now() > spun_) return;
  tracing.note_forced_jump();
  tracing.fire_next_deadline();
}

bool WaitLoop::stands_still(Nanos alarm_grace) const {
  if (!quiet_ || run_loop_.parts().network.delaying()) return false;
  const process::WaitSummary& waiting = quiet_->waiting;
  if (waiting.on_socket && run_loop_.scenario().host_network) return false;
  if (waiting.reader && run_loop_.io().read_timeout()) return false;
  const Nanos socket_grace = waiting.on_socket ? std::min(alarm_grace, kSocketGrace) : 0;
  if (run_loop_.has_virtual_clock()) {
    return !run_loop_.parts().tracing->next_deadline() && unmoved_ >= socket_grace;
  }

  const auto can_fire = [&](std::optional<Nanos> timeout) {
    return timeout && *timeout < run_loop_.timeout_ms() * kMillisecond;
  };
  if (waiting.hidden || can_fire(waiting.timeout)) return false;
  if (waiting.on_socket && can_fire(waiting.helper_timeout)) return false;
  return unmoved_ >= (waiting.may_have_alarm ? alarm_grace : socket_grace);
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

bool serve_until(RunLoop& run_loop, const std::function<bool()>& done, bool need_quiet) {
  if (!run_loop.has_virtual_clock() && !need_quiet) {
    while (!done() && !run_loop.interrupted()) run_loop.serve(std::nullopt);
    return done();
  }
  for (WaitLoop wait(run_loop); wait.next();) {
    if (!done()) {
      wait.jump();
    } else if (!need_quiet || wait.quiet() != nullptr) {
      return true;
    }
  }
  return false;
}

}  // namespace retake::capture
