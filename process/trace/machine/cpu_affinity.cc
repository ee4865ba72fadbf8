#include "process/trace/machine/cpu_affinity.h"

#include <algorithm>

#include "process/proc_files.h"

namespace retake::process::trace {

CpuAffinity::CpuAffinity(Tracer& tracer, std::int64_t cpus)
    : tracer_(tracer), mask_size_((cpus + 63) / 64 * 8), all_(~Mask() >> (Mask().size() - cpus)) {
  tracer.observe(*this);
  tracer.trap("sched_getaffinity", [this](Call& call) { on_get(call); });
  tracer.trap("sched_setaffinity", [this](Call& call) { on_set(call); });
  // It gives the number of the real CPU, which allocators use as an index into an array with one
  // entry for each that they have counted. They do without it, as on an older kernel.
  tracer.refuse("rseq", ENOSYS);
}

pid_t CpuAffinity::subject_of(const Call& call) const {
  const pid_t named = call.integer(0);
  if (named == 0 || inner_pid_of(call.thread.id) == named) return call.thread.id;
  for (const TracedThread* thread : tracer_.threads()) {
    if (inner_pid_of(thread->id) == named) return thread->id;
  }
  return 0;
}

void CpuAffinity::on_get(Call& call) {
  const auto room = static_cast<unsigned>(call[1]);
  if (room < mask_size_ || room % sizeof(long) != 0) {
    call.answer = -EINVAL;
    return;
  }
  const auto chosen = chosen_.empty() ? chosen_.end() : chosen_.find(subject_of(call));
  const Mask& mask = chosen == chosen_.end() ? all_ : chosen->second;
  if (call.thread.write_bytes(call[2], &mask, mask_size_)) call.answer = mask_size_;
}

void CpuAffinity::on_set(Call& call) {
  Mask mask;
  const size_t size = std::min<size_t>(static_cast<unsigned>(call[1]), mask_size_);
  const pid_t subject = subject_of(call);
  if (!call.thread.read_bytes(call[2], &mask, size)) return;
  if (subject == 0) {
    call.answer = -ESRCH;
  } else if ((mask &= all_).none()) {
    call.answer = -EINVAL;
  } else {
    chosen_[subject] = mask;
    call.answer = 0;
  }
}

void CpuAffinity::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind) {
  const auto chosen = parent != nullptr ? chosen_.find(parent->id) : chosen_.end();
  if (chosen != chosen_.end()) chosen_[thread.id] = Mask(chosen->second);
}

void CpuAffinity::on_end(TracedThread& thread, int) { chosen_.erase(thread.id); }

}  // namespace retake::process::trace
