#include "process/trace/schedule/futex_queues.h"

#include <algorithm>

namespace retake::process::trace {

void FutexQueues::remove(pid_t thread) {
  std::erase_if(waiters_, [thread](const Waiter& waiter) { return waiter.word.thread == thread; });
}

bool FutexQueues::are_same(const FutexWord& a, const FutexWord& b) const {
  constexpr Address kSmallestPage = 4096;
  if (a.is_private != b.is_private) return false;
  if (a.space == b.space && a.address == b.address) return true;
  return !a.is_private && a.address % kSmallestPage == b.address % kSmallestPage &&
         are_aliases_(a, b);
}

std::vector<FutexQueues::Waiter> FutexQueues::wake(const FutexWord& word, int count,
                                                   std::uint32_t bits) {
  return wake_if([&](const Waiter& waiter) {
    if (count <= 0 || (waiter.bits & bits) == 0 || !are_same(waiter.word, word)) return false;
    --count;
    return true;
  });
}

std::vector<FutexQueues::Waiter> FutexQueues::wake_if(
    const std::function<bool(const Waiter&)>& is_due) {
  std::vector<Waiter> woken;
  for (const Waiter& waiter : waiters_) {
    const auto is_its = [&](const Waiter& other) {
      return other.word.thread == waiter.word.thread;
    };
    if (std::none_of(woken.begin(), woken.end(), is_its) && is_due(waiter)) woken.push_back(waiter);
  }
  for (const Waiter& waiter : woken) remove(waiter.word.thread);
  return woken;
}

int FutexQueues::requeue(const FutexWord& from, const FutexWord& to, int count) {
  std::vector<Waiter> staying;
  std::vector<Waiter> moved;
  for (const Waiter& waiter : waiters_) {
    const bool moves = static_cast<int>(moved.size()) < count && are_same(waiter.word, from);
    (moves ? moved : staying).push_back(waiter);
  }
  for (Waiter& waiter : moved) {
    // In another process the two words are taken to lie as far apart as they do in the caller.
    waiter.word.address += to.address - from.address;
    waiter.word.is_private = to.is_private;
    staying.push_back(waiter);
  }
  waiters_ = std::move(staying);
  return static_cast<int>(moved.size());
}

}  // namespace retake::process::trace
