#include "capture/steps/run_loop.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "capture/isolation/run_sandbox.h"
#include "capture/network/network.h"
#include "capture/services/services.h"
#include "capture/tracing/tracing.h"

namespace retake::capture {

using process::TreeScanner;

RunLoop::RunLoop(const Scenario& scenario, Parts parts)
    : scenario_(scenario), parts_(parts), tree_(parts.reaper.pid()) {
  if (Tracing* tracing = parts_.tracing) {
    tree_.is_job_stopped = [tracing](pid_t thread) { return tracing->is_job_stopped(thread); };
  }
  parts_.services.on_spawn = [this](const process::Reaper::Child& child) {
    tree_.add_helper(child.pid);
    note_pid(child.inner_pid);
  };
}

bool RunLoop::has_virtual_clock() const {
  return parts_.tracing != nullptr && parts_.tracing->virtual_clock() != nullptr;
}

Clock& RunLoop::clock() const {
  return has_virtual_clock() ? *parts_.tracing->virtual_clock() : parts_.real_clock;
}

Result<> RunLoop::spawn(process::SpawnPlan plan, ProgramIo::Setup io, OutputLog& log) {
  RETAKE_ASSIGN(auto streams, ProgramIo::open(parts_.loop, log, std::move(io), plan));
  root_ending_.reset();
  const auto child = parts_.reaper.spawn(plan, [this](const auto& end) { root_ending_ = end; });
  if (!child) return fail(child.error());
  streams->spawned();
  streams_.push_back(std::move(streams));
  root_ = child->pid;
  root_handle_.reset(static_cast<int>(::syscall(SYS_pidfd_open, root_, 0)));
  note_pid(child->inner_pid);
  return {};
}

void RunLoop::drop_streams() {
  idle_check_.cancel();
  next_sample_.cancel();
  streams_.clear();
}

void RunLoop::note_pid(pid_t pid) {
  if (first_pid_ == 0) first_pid_ = pid;
  spawned_pids_.insert(pid);
}

std::int64_t RunLoop::timeout_ms() const { return parts_.run_sandbox.timeout_ms(); }

void RunLoop::signal_root(int number) const {
  if (root_ending_) return;
  if (root_handle_) {
    ::syscall(SYS_pidfd_send_signal, root_handle_.get(), number, nullptr, 0);
  } else {
    ::kill(root_, number);
  }
}

void RunLoop::call_the_living_helpers() {
  if (parts_.reaper.childless()) return;
  for (const auto& process : tree_.scan(TreeScanner::Detail::kWhole).processes) {
    tree_.add_helper(process.pid);
  }
}

void RunLoop::start_deadlines(const OutputLog* watched) {
  deadline_ = parts_.real_clock.after(timeout_ms() * kMillisecond,
                                      [this] { interrupt({ExitReason::kTimeout}); });
  // Where the two fall together, the total deadline is the one that counts.
  if (watched != nullptr && scenario_.idle_timeout_ms < timeout_ms()) {
    check_idleness(*watched, -1, 0);
  }
}

/// Looks some twenty times in each idle period, which spares every read a call to the clock.
void RunLoop::check_idleness(const OutputLog& log, std::int64_t bytes_before, Nanos since) {
  const Nanos period = scenario_.idle_timeout_ms * kMillisecond;
  const Nanos now = parts_.real_clock.now();
  if (!streams_.empty()) io().flush();
  const std::int64_t bytes = log.total_bytes();
  if (bytes != bytes_before) since = now;
  if (now - since >= period && !root_ending_) interrupt({ExitReason::kIdleTimeout});
  idle_check_ =
      parts_.real_clock.after(std::min(period / 20, 100 * kMillisecond),
                              [this, &log, bytes, since] { check_idleness(log, bytes, since); });
}

void RunLoop::interrupt(Interruption cause) {
  if (!interruption_) interruption_ = std::move(cause);
}

void RunLoop::start_sampling(process::Sampler& sampler) { sample(sampler, monotonic_now()); }

void RunLoop::sample(process::Sampler& sampler, Nanos started) {
  const Nanos before = monotonic_now();
  sampler.take(tree_.scan(TreeScanner::Detail::kWhole), (before - started) / kMillisecond);
  // Often at first, so that a short run has samples, and never for more than a tenth of the time.
  const Nanos pause = std::max(std::clamp((before - started) / 2, kMillisecond, 50 * kMillisecond),
                               10 * (monotonic_now() - before));
  next_sample_ =
      parts_.real_clock.after(pause, [this, &sampler, started] { sample(sampler, started); });
}

/// A client that was just answered tends to ask again sooner than retake could fall asleep and
/// wake. Says whether the loop ran, so that what the caller waits for may have happened.
bool RunLoop::catch_next_request() {
  constexpr Nanos kLongestSpin = 100 * kMicrosecond;
  const std::uint64_t served = parts_.network.activity();
  if (std::exchange(network_activity_, served) == served) return false;
  if (!spare_cpu_) spare_cpu_.emplace();
  if (!spare_cpu_->exists()) return false;
  const Nanos end = monotonic_now() + kLongestSpin;
  while (parts_.network.activity() == served && monotonic_now() < end) parts_.loop.run_pending();
  return true;
}

void RunLoop::serve(std::optional<Nanos> at_most) {
  if (at_most || !catch_next_request()) {
    const Alarm wake = at_most ? parts_.real_clock.after(*at_most, [] {}) : Alarm();
    parts_.loop.run_once();
  }
  if (parts_.reaper.lost()) {
    interrupt({.fault = Problem{Status::kInconclusive,
                                "the target killed the process that watches over it"}});
  }
  if (tree_.starved()) {
    interrupt({.fault = Problem{Status::kInconclusive,
                                "retake has too few open files or too little memory to watch the "
                                "target; raise `ulimit -n`"}});
  }
  if (parts_.tracing == nullptr) return;
  if (auto fault = parts_.tracing->fault()) interrupt({.fault = std::move(fault)});
}

std::uint64_t RunLoop::activity() const {
  std::uint64_t sum =
      parts_.network.activity() + parts_.services.activity() + (root_ending_ ? 1 : 0);
  for (const auto& streams : streams_) sum += streams->activity();
  return sum + (parts_.tracing != nullptr ? parts_.tracing->activity() : 0);
}

bool RunLoop::about_to_wake_the_tree() const {
  return parts_.network.in_flight() || parts_.services.restarting();
}

// Two scans that agree, with nothing read or written between them, show that at one instant every
// thread was blocked. The flushes make the kernel's terminal queues part of that instant.
std::optional<IdleScan> RunLoop::look() {
  if (!streams_.empty()) io().flush();
  const std::uint64_t activity_before = activity();
  const process::TreeScan first = tree_.scan(TreeScanner::Detail::kCallsUnlessBusy);
  if (first.busy) return std::nullopt;

  IdleScan quiet{
      summarize_waiting(first, streams_.empty() ? process::InputFile() : io().input_file()), false,
      first.fingerprint};
  if (!streams_.empty()) {
    io().flush();
    quiet.unread_input = io().has_unread_input();
  }
  parts_.loop.run_pending();
  if (parts_.tracing != nullptr) parts_.tracing->poll();
  if (parts_.run_sandbox.poll()) return std::nullopt;
  if (quiet.waiting.nested_bytes || activity() != activity_before || about_to_wake_the_tree()) {
    return std::nullopt;
  }
  const process::TreeScan second = tree_.scan(TreeScanner::Detail::kStatesUnlessBusy);
  if (second.busy || second.fingerprint != first.fingerprint) return std::nullopt;
  // A root that has died is at work until its reaper has said how.
  pollfd root{root_handle_.get(), POLLIN};
  if (!root_ending_ && root_handle_ && ::poll(&root, 1, 0) > 0) return std::nullopt;
  return quiet;
}

bool RunLoop::end_tree() {
  constexpr Nanos kKillPatience = 20 * kSecond;
  deadline_.cancel();
  idle_check_.cancel();
  next_sample_.cancel();
  process::Reaper& reaper = parts_.reaper;
  if (reaper.childless()) return true;
  reaper.kill_all();
  const Alarm patience = parts_.real_clock.after(kKillPatience, [] {});
  while (!reaper.childless() && !reaper.lost() && patience.pending()) parts_.loop.run_once();
  return reaper.childless();
}

}  // namespace retake::capture
