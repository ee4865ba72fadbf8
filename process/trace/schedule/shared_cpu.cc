#include "process/trace/schedule/shared_cpu.h"

#include <algorithm>

#include "process/trace/cycle_counter_trap.h"

namespace retake::process::trace {
namespace {

void keep_to_cpu(pid_t thread, int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  ::sched_setaffinity(thread, sizeof one, &one);
}

}  // namespace

SharedCpu::SharedCpu(Tracer& tracer) {
  ::sched_getaffinity(0, sizeof allowed_, &allowed_);
  tracer.handle("sched_getaffinity", [this](Call& call) {
    if (call.answer || !call.continuations.empty()) return;  // The machine's CPUs are made up.
    call.then([this, mask = call[2]](CallReturn& outcome) {
      if (outcome.result <= 0) return;
      outcome.thread.write_bytes(mask, &allowed_,
                                 std::min<size_t>(outcome.result, sizeof allowed_));
    });
  });
}

void SharedCpu::bring(ScheduledThread& thread) {
  constexpr Nanos kStay = 50 * kMillisecond;
  share_cycle_counter_trap();
  if (CPU_COUNT(&allowed_) <= 1) return;
  if (cpu_ < 0) {
    // Now and then the tracer waits once where it likes, so the kernel can move it to an idle CPU.
    if (const Nanos now = kernel_now(); now - chosen_at_ > kStay) return void(chosen_at_ = now);
    if ((cpu_ = ::sched_getcpu()) < 0) return;
    keep_to_cpu(0, cpu_);
  }
  if (std::exchange(thread.cpu, cpu_) != cpu_) keep_to_cpu(thread.id, cpu_);
}

void SharedCpu::leave() {
  end_cycle_counter_trap();
  if (std::exchange(cpu_, -1) >= 0) ::sched_setaffinity(0, sizeof allowed_, &allowed_);
}

}  // namespace retake::process::trace
