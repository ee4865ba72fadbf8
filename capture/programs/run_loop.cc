#include "capture/programs/run_loop.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "capture/isolation/run_sandbox.h"
#include "capture/network/network.h"
#include "capture/programs/owners.h"
#include "capture/readiness/background_work.h"
#include "capture/services/services.h"
#include "capture/tracing/tracing.h"
#include "process/socket_peers.h"
#include "process/trace/control/paced_time.h"

namespace retake::capture {

using process::TreeScanner;

RunLoop::RunLoop(const Scenario& scenario, Parts parts)
    : scenario_(scenario), parts_(parts), tree_(parts.reaper.pid()) {
  if (Tracing* tracing = parts_.tracing) {
    tree_.will_resume = [tracing](pid_t thread) { return tracing->will_resume(thread); };
    tree_.is_parked = [tracing](pid_t thread) { return tracing->is_parked(thread); };
    tree_.time_left = [tracing](pid_t thread) { return tracing->time_left(thread); };
    tracing->on_stderr([this](const struct stat& terminal, pid_t writer, std::string_view bytes) {
      // Lines that share a terminal take it over one after the other.
      for (auto program = programs_.rbegin(); program != programs_.rend(); ++program) {
        if (program->io->reads_terminal(terminal)) return program->io->draw_stderr(writer, bytes);
      }
      return process::trace::Drawn::kNo;
    });
    if (auto* scheduler = tracing->scheduler()) turns_.emplace(*this, *scheduler);
  }
  parts_.services.on_spawn = [this](const process::Reaper::Child& child) {
    tree_.add_helper(child.pid);
    note_pid(child.inner_pid);
  };
}

bool RunLoop::has_virtual_clock() const {
  return paced_time() != nullptr || (parts_.tracing != nullptr && scenario_.clock);
}

process::trace::PacedTime* RunLoop::paced_time() const {
  auto* paced = parts_.tracing != nullptr ? parts_.tracing->paced_time() : nullptr;
  return paced != nullptr && !paced->is_released() ? paced : nullptr;
}

Clock& RunLoop::clock() const {
  Clock* own = parts_.tracing != nullptr ? parts_.tracing->virtual_clock() : nullptr;
  return own != nullptr ? *own : parts_.real_clock;
}

void RunLoop::let_go() {
  if (auto* paced = paced_time()) paced->release();
  timing.holds_answers = false;
  for (Program& program : programs_) program.io->holds_answers = false;
  answer_queries();
}

void RunLoop::restart_horizons(Horizon::Cause cause) {
  if (turns_ && cause != Horizon::Cause::kWait) turns_->note_input();
  habits.horizon.restart(cause, clock().now());
  for (Program& program : programs_) program.habits.horizon.restart(cause, clock().now());
}

bool RunLoop::set_aside_background_jobs(const Program& program) {
  if (turns_) return false;  // The others cannot run beside such a job.
  process::TreeScan tree = scan(TreeScanner::Detail::kWholeWithCalls, &program);
  std::erase_if(tree.processes, std::mem_fn(&process::ProcessScan::set_aside));
  const std::vector<pid_t> jobs = background_jobs(tree, program.io->input_file());
  for (const pid_t job : jobs) tree_.set_aside(job);
  return !jobs.empty();
}

std::set<std::string> RunLoop::files_of_unfinished_jobs() {
  std::set<std::string> paths;
  for (const pid_t job : tree_.review_set_aside()) {
    if (parts_.tracing != nullptr) paths.merge(parts_.tracing->written_under(job));
  }
  return paths;
}

bool RunLoop::answer_queries() {
  bool any = false;
  for (Program& program : programs_) any = program.io->answer_queries() || any;
  return any;
}

Result<Program*> RunLoop::spawn(Program program, process::SpawnPlan plan, ProgramIo::Setup io,
                                OutputLog& log) {
  io.labels_stderr = parts_.tracing != nullptr && parts_.tracing->labels_stderr();
  RETAKE_ASSIGN(program.io, ProgramIo::open(parts_.loop, log, std::move(io), plan));
  const auto on_end = [this, index = programs_.size()](const process::ExitStatus& ending) {
    if (index < programs_.size()) programs_[index].ending = ending;
  };
  RETAKE_ASSIGN(const process::Reaper::Child child, parts_.reaper.spawn(plan, on_end));
  program.io->spawned();
  program.io->holds_answers = timing.holds_answers;
  program.pid = child.pid;
  program.session = child.session;
  program.handle.reset(static_cast<int>(::syscall(SYS_pidfd_open, child.pid, 0)));
  note_pid(child.inner_pid);
  if (program.is_separate()) sessions_.insert(program.session);
  has_company_ |=
      program.role == Program::Role::kStarted || program.role == Program::Role::kRunLine;
  return &programs_.emplace_back(std::move(program));
}

Program* RunLoop::program_named(std::string_view name) {
  for (Program& program : programs_) {
    if (!name.empty() && program.name == name) return &program;
  }
  return nullptr;
}

process::TreeScan RunLoop::scan(TreeScanner::Detail detail, const Program* program) {
  process::TreeScan tree = tree_.scan(detail);
  std::erase_if(tree.processes, [&](const process::ProcessScan& process) {
    return std::any_of(programs_.begin(), programs_.end(), [&](const Program& one) {
      const bool is_leader = process.pid == one.session && one.session != one.pid;
      return is_leader || (process.pid == one.pid && one.awaits_line);
    });
  });
  if (program == nullptr || !has_company_) return tree;
  return seen_from(std::move(tree), program->session);
}

process::TreeScan RunLoop::seen_from(process::TreeScan tree, pid_t session) const {
  const std::vector<pid_t> owners = owners_of(tree, sessions_);
  for (size_t i = 0; i < owners.size(); ++i)
    tree.processes[i].helper |= owners[i] != 0 && owners[i] != session;
  return tree;
}

std::vector<pid_t> RunLoop::leftovers() {
  std::vector<pid_t> left;
  if (parts_.reaper.childless()) return left;
  std::set<pid_t> running;
  for (const Program& program : programs_) {
    // A process whose owner is not known may be that of any program.
    if (program.is_running()) running.insert({program.session, 0});
  }
  const process::TreeScan tree = scan(TreeScanner::Detail::kWhole);
  const std::vector<pid_t> owners = owners_of(tree, sessions_);
  for (size_t i = 0; i < owners.size(); ++i) {
    const process::ProcessScan& process = tree.processes[i];
    if (!process.helper && !process.ended() && !running.contains(owners[i]))
      left.push_back(process.pid);
  }
  return left;
}

void RunLoop::drop_streams() {
  idle_check_.cancel();
  next_sample_.cancel();
  programs_.clear();
}

void RunLoop::note_pid(pid_t pid) {
  if (first_pid_ == 0) first_pid_ = pid;
  spawned_pids_.insert(pid);
}

std::int64_t RunLoop::timeout_ms() const { return parts_.run_sandbox.timeout_ms(); }
Nanos RunLoop::longest_run() const { return parts_.run_sandbox.longest_ms() * kMillisecond; }

void RunLoop::call_the_living_helpers() {
  if (parts_.reaper.childless()) return;
  for (const auto& process : tree_.scan(TreeScanner::Detail::kWhole).processes) {
    tree_.add_helper(process.pid);
  }
}

void RunLoop::start_deadlines(const OutputLog* watched) {
  const auto look = [this] {
    const process::TreeScan tree = tree_.scan(TreeScanner::Detail::kWhole);
    return Deadline::Usage{tree.cpu + std::clock() * (kSecond / CLOCKS_PER_SEC), tree.busy};
  };
  deadline_.emplace(parts_.real_clock, timeout_ms() * kMillisecond, longest_run(),
                    Deadline::Hooks{look, [this] { interrupt({ExitReason::kTimeout}); }});
  // Where the two fall together, the total deadline is the one that counts.
  if (watched != nullptr && scenario_.idle_timeout_ms < timeout_ms()) {
    check_idleness(*watched, -1, 0);
  }
}

/// Looks some twenty times in each idle period, which spares every read a call to the clock.
void RunLoop::check_idleness(const OutputLog& log, std::int64_t bytes_before, Nanos since) {
  const Nanos period = scenario_.idle_timeout_ms * kMillisecond;
  const Nanos now = parts_.real_clock.now();
  flush();
  const std::int64_t bytes = log.total_bytes();
  if (bytes != bytes_before) since = now;
  const bool any_runs =
      std::any_of(programs_.begin(), programs_.end(), std::mem_fn(&Program::is_running));
  if (now - since >= period && any_runs) interrupt({ExitReason::kIdleTimeout});
  idle_check_ =
      parts_.real_clock.after(std::min(period / 20, 100 * kMillisecond),
                              [this, &log, bytes, since] { check_idleness(log, bytes, since); });
}

bool RunLoop::lift_deadlines() {
  if (interruption_ && interruption_->reason != ExitReason::kTimeout &&
      interruption_->reason != ExitReason::kIdleTimeout) {
    return false;
  }
  interruption_.reset();
  deadline_.reset();
  idle_check_.cancel();
  return true;
}

void RunLoop::interrupt(Interruption cause) {
  if (!interruption_) interruption_ = std::move(cause);
}

std::string RunLoop::describe_interruption() const {
  switch (interruption_->reason) {
    case ExitReason::kTimeout: return format("timeout_ms ({}) passed", timeout_ms());
    case ExitReason::kIdleTimeout:
      return format("idle_timeout_ms ({}) passed with no output", scenario_.idle_timeout_ms);
    case ExitReason::kResourceLimit: return format("resources.{} was passed", interruption_->limit);
    default: return "the run was cancelled";
  }
}

void RunLoop::start_sampling(process::Sampler& sampler) { sample(sampler, monotonic_now()); }

void RunLoop::sample(process::Sampler& sampler, Nanos started) {
  const Nanos before = monotonic_now();
  sampler.take(scan(TreeScanner::Detail::kWhole), (before - started) / kMillisecond);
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
  if (turns_) {
    turns_->serve(at_most);
  } else if (at_most || !catch_next_request()) {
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
  if (timing.holds_answers && parts_.tracing->paced_time() != nullptr && !has_virtual_clock())
    let_go();
  if (auto fault = parts_.tracing->fault()) interrupt({.fault = std::move(fault)});
}

std::uint64_t RunLoop::activity() const {
  return traffic() + (parts_.tracing != nullptr ? parts_.tracing->activity() : 0);
}

std::uint64_t RunLoop::traffic() const {
  std::uint64_t sum = parts_.network.activity() + parts_.services.activity();
  for (const Program& program : programs_) sum += program.io->activity() + (program.ending ? 1 : 0);
  return sum;
}

bool RunLoop::about_to_wake_the_tree() const {
  return parts_.network.in_flight() || parts_.services.restarting();
}

/// The streams of a line that has made way for the next are left to the loop.
void RunLoop::flush() {
  for (Program& program : programs_) {
    if (program.is_separate() || &program == &programs_.back()) program.io->flush();
  }
}

void RunLoop::add_other_programs(const process::TreeScan& tree, const Program& program,
                                 IdleScan& quiet) const {
  for (const Program& other : programs_) {
    if (&other == &program || !other.is_separate()) continue;
    const auto waiting = summarize_waiting(seen_from(tree, other.session), other.io->input_file());
    quiet.waiting.nested_bytes |= waiting.nested_bytes;
    const std::optional<Nanos> timeout = waiting.hidden ? 0 : waiting.timeout;
    if (timeout) quiet.others_timeout = std::min(*timeout, quiet.others_timeout.value_or(*timeout));
  }
}

// Two scans that agree, with nothing read or written between them, show that at one instant every
// thread was blocked. The flushes make the kernel's terminal queues part of that instant.
std::optional<IdleScan> RunLoop::look(const Program* program) {
  constexpr Nanos kReviewInterval = 50 * kMillisecond;
  if (turns_ && turns_->take()) return std::nullopt;
  if (tree_.has_set_aside() && monotonic_now() >= next_review_) {
    tree_.review_set_aside();
    next_review_ = monotonic_now() + kReviewInterval;
  }
  flush();
  const std::uint64_t activity_before = activity();
  const process::TreeScan first = scan(TreeScanner::Detail::kCallsUnlessBusy);
  if (first.busy) return std::nullopt;

  // A parked thread runs a little at each look, to try its call again.
  IdleScan quiet{.fingerprint = turns_ ? activity_before : first.fingerprint};
  if (program == nullptr || !has_company_) {
    quiet.waiting = summarize_waiting(
        first, program != nullptr ? program->io->input_file() : process::InputFile());
  } else {
    quiet.waiting =
        summarize_waiting(seen_from(first, program->session), program->io->input_file());
    add_other_programs(first, *program, quiet);
  }
  if (program != nullptr && !quiet.waiting.reader && program->io->takes_keys())
    quiet.waiting.reader = takes_input_by_signal(first, program->io->input_file());
  quiet.has_set_aside = tree_.has_set_aside();
  if (has_virtual_clock()) quiet.waiting.may_have_alarm = false;
  if (has_virtual_clock() && !turns_) {
    const process::SocketPeers peers =
        process::look_at_peers(quiet.waiting.sockets, first, parts_.reaper.pid());
    if (peers.bytes_held_back) return std::nullopt;
    quiet.awaits_outside =
        paced_time() != nullptr &&
        (peers.local_stranger || (peers.on_network && !parts_.run_sandbox.has_own_network()));
  }
  flush();
  quiet.unread_input = program != nullptr && program->io->has_unread_input();
  parts_.loop.run_pending();
  if (parts_.tracing != nullptr) parts_.tracing->poll();
  if (parts_.run_sandbox.poll()) return std::nullopt;
  if (quiet.waiting.nested_bytes || activity() != activity_before || about_to_wake_the_tree()) {
    return std::nullopt;
  }
  const process::TreeScan second = tree_.scan(TreeScanner::Detail::kStatesUnlessBusy);
  if (second.busy || second.fingerprint != first.fingerprint) return std::nullopt;
  if (std::any_of(programs_.begin(), programs_.end(), std::mem_fn(&Program::is_dying)))
    return std::nullopt;
  work_since_quiet = 0;
  return answer_queries() ? std::nullopt : std::optional(std::move(quiet));
}

bool RunLoop::end_tree() {
  constexpr Nanos kKillPatience = 20 * kSecond;
  deadline_.reset();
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
