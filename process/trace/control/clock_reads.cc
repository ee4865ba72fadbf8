#include "process/trace/control/clock_reads.h"

#include <elf.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>

#include <algorithm>
#include <cstddef>

#include "base/text.h"
#include "process/proc_files.h"
#include "process/trace/control/vdso.h"
#include "process/trace/signal_masks.h"
#include "process/trace/start_stack.h"

namespace retake::process::trace {
namespace {

using TimeScale = VirtualClock::Scale;

/// A process that reads the clock this often without a wait is taken to be waiting for it. Fewer
/// would catch the threads of ordinary programs, whose count of reads is a race.
constexpr std::int64_t kReadsBeforeTicking = 10'000;
/// The same for a script that runs one command again and again to read it.
constexpr std::int64_t kRunsBeforeTicking = 200;
constexpr Nanos kClockTick = 10 * kMillisecond;  // USER_HZ is 100.

Address page_of(const TracedThread& thread) {
  return thread.process->scratch + offsetof(Scratch, clock);
}

template <typename T>
void answer_with(Call& call, Address address, const T& value, std::int64_t result = 0) {
  call.answer = address == 0 || call.thread.write(address, value) ? result : -EFAULT;
}

void put_cpu_time(const TracedThread& thread, Address usage, Nanos cpu) {
  const timespec user_and_system[] = {timespec_of(cpu, kMicrosecond), {}};
  thread.write(usage + offsetof(rusage, ru_utime), user_and_system);
}

}  // namespace

ClockReads::ClockReads(Tracer& tracer, VirtualClock& clock) : tracer_(tracer), clock_(clock) {
  tracer.observe(*this);
  trap_clocks();
  trap_usage();
}

void ClockReads::trap_clocks() {
  tracer_.trap("clock_gettime", [this](Call& call) {
    const TimeScale scale = VirtualClock::scale_of(call.integer(0));
    if (scale == TimeScale::kUnknown || call[1] == 0) return;
    answer_with(call, call[1], timespec_of(read(call.thread, scale)));
  });
  tracer_.trap("gettimeofday", [this](Call& call) {
    if (call[1] != 0) call.thread.write(call[1], (struct timezone){});
    answer_with(call, call[0], timespec_of(read(call.thread, TimeScale::kRealtime), kMicrosecond));
  });
  tracer_.trap("time", [this](Call& call) {
    const time_t seconds = timespec_of(read(call.thread, TimeScale::kRealtime)).tv_sec;
    answer_with(call, call[0], seconds, seconds);
  });
  tracer_.trap("sysinfo", [this](Call& call) {
    call.then([this, address = call[0] + offsetof(struct sysinfo, uptime)](CallReturn& outcome) {
      if (outcome.result == 0) outcome.thread.write(address, clock_.now() / kSecond);
    });
  });
}

void ClockReads::trap_usage() {
  tracer_.trap("times", [this](Call& call) {
    const tms used{read(call.thread, TimeScale::kCpu) / kClockTick};
    answer_with(call, call[0], used, clock_.now() / kClockTick);
  });
  tracer_.trap("getrusage", [this](Call& call) {
    const Nanos cpu = call.integer(0) == RUSAGE_CHILDREN ? 0 : read(call.thread, TimeScale::kCpu);
    call.then([usage = call[1], cpu](CallReturn& outcome) {
      if (outcome.result == 0) put_cpu_time(outcome.thread, usage, cpu);
    });
  });
  const auto on_wait = [](Call& call) {
    call.then([usage = call[3]](CallReturn& outcome) {
      if (outcome.result > 0) put_cpu_time(outcome.thread, usage, 0);
    });
  };
  tracer_.trap("wait4", on_wait, {argument_is_set(3)});
}

void ClockReads::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) {
  if (parent == nullptr || birth == CloneKind::kThread) return;
  if (birth == CloneKind::kVfork) {
    readers_[thread.id].has_page = false;
  } else if (readers_.contains(parent->process->pid)) {
    thread.write(page_of(thread), std::int64_t{0});  // Its first read must stop, as after an exec.
  }
}

void ClockReads::on_exec(TracedThread& thread, StartStack* stack) {
  readers_.erase(thread.id);
  if (stack == nullptr) return;
  const Address page = stack->reserve_scratch() + offsetof(Scratch, clock);
  const Address vdso = stack->auxiliary(AT_SYSINFO_EHDR);
  // Without a vDSO every read is a system call, which is slower and as exact.
  if (vdso != 0 && !replace_vdso(thread, vdso, clock_code(), page))
    stack->drop_auxiliary(AT_SYSINFO_EHDR);
}

void ClockReads::on_end(TracedThread& thread, int) { readers_.erase(thread.id); }

Nanos ClockReads::read(const TracedThread& thread, TimeScale scale) {
  Reader& reader = readers_[thread.process->pid];
  if (!std::exchange(reader.has_read, true)) {
    reader.next_tick = kReadsBeforeTicking;
    tick_if_repeated(*thread.process);
  } else {
    const std::int64_t left = thread.read<std::int64_t>(page_of(thread)).value_or(0);
    reader.reads += reader.granted - std::clamp<std::int64_t>(left, 0, reader.granted) + 1;
    tick_if_busy(thread, reader);
  }
  grant_reads(thread, reader);
  const ClockPage page = page_for(reader);
  if (scale == TimeScale::kCpu) return reader.cpu;
  return scale == TimeScale::kRealtime ? page.realtime : page.monotonic;
}

void ClockReads::tick_if_repeated(const TracedProcess& process) {
  constexpr std::int64_t kLongestTickMs = 100;
  if (!process.command) return;
  const std::int64_t runs = ++reading_runs_[std::hash<std::string>()(join(*process.command, " "))];
  if (runs <= kRunsBeforeTicking) return;
  clock_.tick(std::min(runs - kRunsBeforeTicking, kLongestTickMs) * kMillisecond);
}

/// What a tick has woken gets to act before the next, as `timeout` ends the reader. Otherwise the
/// clock would run on for as long as the host makes it wait for a CPU.
bool ClockReads::awaits_woken_process(const TracedThread& thread) {
  constexpr Nanos kLongestWait = 2 * kSecond;
  if (!woken_at_ || tracer_.has_gate()) return false;
  const auto is_at_work = [&](const TracedThread* other) {
    const auto reader = readers_.find(other->process->pid);
    if (reader != readers_.end() && reader->second.spun > 0) return false;
    const char state = kernel_state_of(other->id);
    return state == 'R' || state == 'D' || (state == 't' && !tracer_.is_job_stopped(other->id));
  };
  const std::vector<TracedThread*> threads = tracer_.threads();
  // One may wake another while they are looked at.
  const bool waits = std::any_of(threads.begin(), threads.end(), is_at_work) ||
                     std::any_of(threads.begin(), threads.end(), is_at_work) ||
                     (pending_for_process(thread.id) & ~blocked_signals(thread.id)) != 0;
  waits_for_woken_ = !waits || monotonic_now() - *woken_at_ < kLongestWait;
  if (!waits || !waits_for_woken_) woken_at_.reset();
  return woken_at_.has_value();
}

/// Each tick is a fixed share of the time spun so far, so that a busy wait of any length ends soon
/// and not much too late. Long ticks come after more reads, which keeps the stops few.
void ClockReads::tick_if_busy(const TracedThread& thread, Reader& reader) {
  constexpr Nanos kLongestTick = 4 * kSecond;
  constexpr std::int64_t kFewestReadsPerTick = 100;
  if (reader.reads < reader.next_tick) return;
  if (awaits_woken_process(thread)) {
    reader.next_tick = reader.reads + kFewestReadsPerTick;
    return;
  }
  const Nanos whole_milliseconds = reader.spun / 32 / kMillisecond * kMillisecond;
  const Nanos step = std::clamp(whole_milliseconds, kMillisecond, kLongestTick);
  const Nanos before = clock_.now();
  if (clock_.next_deadline().value_or(VirtualClock::kNever) - before <= step && waits_for_woken_)
    woken_at_ = monotonic_now();
  clock_.tick(step);
  reader.spun += clock_.now() - before;
  reader.cpu += clock_.now() - before;
  reader.next_tick = reader.reads + std::max(kFewestReadsPerTick, step / kMillisecond);
}

ClockPage ClockReads::page_for(const Reader& reader) const {
  return {reader.granted, std::max(clock_.realtime(), reader.earliest_realtime), clock_.now()};
}

void ClockReads::grant_reads(const TracedThread& thread, Reader& reader) const {
  if (!reader.has_page) return;
  reader.granted = reader.next_tick - reader.reads - 1;
  thread.write(page_of(thread), page_for(reader));
}

bool ClockReads::write_times(const TracedThread& thread, const Reader& reader) const {
  const ClockPage page = page_for(reader);
  const Nanos times[] = {page.realtime, page.monotonic};
  return !reader.has_page || thread.write(page_of(thread) + offsetof(ClockPage, realtime), times);
}

void ClockReads::publish() {
  // Through any thread that lives: the first may have ended before the others.
  std::set<pid_t> done;
  for (const TracedThread* thread : tracer_.threads()) {
    const pid_t pid = thread->process->pid;
    const auto found = readers_.find(pid);
    if (found == readers_.end() || !found->second.has_read || done.contains(pid)) continue;
    if (write_times(*thread, found->second)) done.insert(pid);
  }
}

void ClockReads::note_wait(const TracedThread& thread) {
  const auto found = readers_.find(thread.process->pid);
  if (found == readers_.end() || !found->second.has_read) return;
  Reader& reader = found->second;
  reader.reads = reader.spun = 0;
  reader.next_tick = kReadsBeforeTicking;
  grant_reads(thread, reader);
}

void ClockReads::keep_up_with(const TracedThread& thread, Nanos realtime) {
  if (realtime <= clock_.realtime()) return;
  Reader& reader = readers_[thread.process->pid];
  if (realtime <= reader.earliest_realtime) return;
  reader.earliest_realtime = realtime;
  if (reader.has_read) write_times(thread, reader);
}

}  // namespace retake::process::trace
