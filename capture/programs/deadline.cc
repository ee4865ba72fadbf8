#include "capture/programs/deadline.h"

#include <algorithm>

namespace retake::capture {
namespace {
constexpr Nanos kTimeBetweenLooks = 250 * kMillisecond;
}

Deadline::Deadline(Clock& real_clock, Nanos allowed, Nanos longest, Hooks hooks)
    : clock_(real_clock),
      hooks_(std::move(hooks)),
      left_(allowed),
      end_(clock_.after(longest, hooks_.expire)) {
  if (allowed < longest) charge_after(kTimeBetweenLooks);
}

void Deadline::charge_after(Nanos pause) {
  pause = std::min(pause, left_);
  next_look_ = clock_.after(pause, [this, pause, since = clock_.now()] { charge(pause, since); });
}

/// A run that is busy now is taken to have worked, or waited for a CPU or a disk, all the while.
void Deadline::charge(Nanos pause, Nanos since) {
  const Nanos before = clock_.now();
  const Usage usage = hooks_.look();
  const Nanos after = clock_.now();
  const Nanos worked = cpu_ ? std::clamp<Nanos>(usage.cpu - *cpu_, 0, after - since) : pause;
  cpu_ = usage.cpu;
  left_ -= usage.busy ? worked : std::max(worked, pause);
  if (left_ < kMillisecond) return hooks_.expire();
  // Looking at a large tree takes at most a twentieth of the time.
  charge_after(std::max(kTimeBetweenLooks, 20 * (after - before)));
}

}  // namespace retake::capture
