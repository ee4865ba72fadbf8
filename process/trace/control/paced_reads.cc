#include "process/trace/control/paced_reads.h"

#include <elf.h>
#include <sys/time.h>

#include <cstddef>

#include "process/trace/control/vdso.h"
#include "process/trace/start_stack.h"

namespace retake::process::trace {
namespace {

static_assert(sizeof(PacedPage) <= sizeof(Scratch::clock));

Address paced_page_of(const TracedThread& thread) {
  return thread.process->scratch + offsetof(Scratch, clock);
}

}  // namespace

PacedReads::PacedReads(Tracer& tracer, VirtualClock& clock) : tracer_(tracer), clock_(clock) {
  using Scale = VirtualClock::Scale;
  tracer.observe(*this);
  const auto on_clock = [this](Call& call) {
    const Scale scale = VirtualClock::scale_of(call.integer(0));
    if (scale != Scale::kRealtime && scale != Scale::kMonotonic) return;
    if (call.thread.write(call[1], timespec_of(read(call.thread, scale)))) call.answer = 0;
  };
  tracer.trap("clock_gettime", on_clock,
              {{2, SyscallRule::Condition::Test::kNotEqual, kHostTimeMark}});
  tracer.trap("gettimeofday", [this](Call& call) {
    const timespec date = timespec_of(read(call.thread, Scale::kRealtime), kMicrosecond);
    if (call[1] != 0) call.thread.write(call[1], (struct timezone){});
    if (call.thread.write(call[0], date)) call.answer = 0;
  });
  tracer.trap("time", [this](Call& call) {
    const time_t seconds = clock_.realtime() / kSecond;
    if (call[0] == 0 || call.thread.write(call[0], seconds)) call.answer = seconds;
  });
}

void PacedReads::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) {
  if (parent == nullptr || birth == CloneKind::kThread) return;
  if (!readers_.contains(parent->process->pid)) return;
  readers_[thread.id] = {};
  write_page(thread);  // The clock may have moved between the fork and its report.
}

void PacedReads::on_exec(TracedThread& thread, StartStack* stack) {
  readers_.erase(thread.id);
  if (stack == nullptr) return;
  const Address page = stack->reserve_scratch() + offsetof(Scratch, clock);
  const Address vdso = stack->auxiliary(AT_SYSINFO_EHDR);
  if (vdso != 0 && !replace_vdso(thread, vdso, paced_clock_code(), page))
    stack->drop_auxiliary(AT_SYSINFO_EHDR);
}

void PacedReads::on_end(TracedThread& thread, int) { readers_.erase(thread.id); }

void PacedReads::note_wait(const TracedThread& thread) {
  if (const auto found = readers_.find(thread.process->pid); found != readers_.end())
    found->second.stops = 0;
}

Nanos PacedReads::skew_of(const TracedThread& thread) const {
  if (clock_.offset()) return 0;
  return thread.read<std::int64_t>(paced_page_of(thread) + offsetof(PacedPage, reads)).value_or(0);
}

Nanos PacedReads::read(const TracedThread& thread, VirtualClock::Scale scale) {
  const auto [reader, is_new] = readers_.try_emplace(thread.process->pid);
  if (is_new) write_page(thread);
  if (scale == VirtualClock::Scale::kRealtime) return read_date(thread);
  pace_busy_wait(reader->second);
  return clock_.now() + skew_of(thread);
}

bool PacedReads::delays_date(const TracedThread& thread) const {
  constexpr int kMostForAProcess = 50;
  constexpr int kMostForARun = 200;
  return clock_.dates_as_if_slower() && delayed_reads_ < kMostForARun &&
         readers_.at(thread.process->pid).delayed_reads < kMostForAProcess;
}

/// A loaded host can take the CPU away between any two reads. vim then waits for a key with its
/// screen half drawn.
Nanos PacedReads::read_date(const TracedThread& thread) {
  constexpr Nanos kTimeSlice = 2 * kMillisecond;
  if (delays_date(thread)) {
    ++delayed_reads_;
    ++readers_.at(thread.process->pid).delayed_reads;
    clock_.delay_date(kTimeSlice);
    publish();
  }
  return clock_.realtime();
}

void PacedReads::pace_busy_wait(Reader& reader) {
  // Ordinary programs read the clock less often than this between two waits.
  constexpr int kStopsOfABusyWait = 10'000 / kPacedReadsPerStop;
  constexpr Nanos kLongestTick = 20 * kMillisecond;
  const Nanos now = monotonic_now();
  if (++reader.stops <= (reader.has_spun ? 1 : kStopsOfABusyWait)) {
    reader.paced_until = now;
    return;
  }
  reader.has_spun = true;
  const Nanos step = (now - reader.paced_until) / kMillisecond * kMillisecond;
  reader.paced_until += step;
  if (step > 0) clock_.tick(std::min(step, kLongestTick));
}

bool PacedReads::write_page(const TracedThread& thread) const {
  const bool date_stops = delays_date(thread) || clock_.dates_as_if_instant();
  const Nanos times[] = {date_stops ? -1 : clock_.skipped(),
                         clock_.offset() ? ~*clock_.offset() : clock_.now()};
  return thread.write(paced_page_of(thread) + offsetof(PacedPage, skipped), times);
}

void PacedReads::publish() {
  // Through any thread that lives: the first may have ended before the others.
  std::set<pid_t> done;
  for (const TracedThread* thread : tracer_.threads()) {
    const pid_t pid = thread->process->pid;
    if (readers_.contains(pid) && !done.contains(pid) && write_page(*thread)) done.insert(pid);
  }
}

}  // namespace retake::process::trace
